"""Keep eight writers on one experiment, and kill one a hundred times.

python live_crashes.py DATABASE JOURNAL

The journal gets a line for each call that returned. Writers are forked, so that they start at once; half of
them carry on with the parent's `Experiment`, as the workers of a web server would. Some are forked as by
uWSGI, which runs none of Python's hooks.
"""

import ctypes
import itertools
import json
import os
import random
import signal
import sys
import time
import traceback

import acebandits as ace

# A kill can cut a write short where it crosses into another page of the file. Lines of this length cross none.
LINE = 1024


def opened(database):
    """Its clock stands still, so that the log shows nothing of the machine's load."""
    return ace.Experiment.open(database, clock=lambda: 1_800_000_000)


def reward_of(decision_id):
    return random.Random(decision_id).choice([0, 0.25, 1])


def write(shop, journal, seed):
    def note(*fields):
        assert os.write(journal, json.dumps([os.getpid(), *fields]).encode().ljust(LINE - 1) + b"\n") == LINE

    luck = random.Random(seed)
    while True:
        unit = f"visitor {luck.randrange(40)}" if luck.random() < 0.3 else None
        made = [shop.choose(unit=unit)] if unit else shop.choose_many(luck.choice([1, 1, 30]))
        note("chose", unit, {decision.id: decision.arm for decision in made})
        ids = [decision.id for decision in made if luck.random() < 0.8]
        new = shop.observe_many(ids, map(reward_of, ids))
        note("observed", new, ids)
        time.sleep(luck.random() / 100)


def main(database, path):
    journal = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT)
    shop, seeds, luck = opened(database), itertools.count(), random.Random(1)

    def start():
        seed = next(seeds)
        shop.probabilities()  # So that there is a connection to inherit.
        if writer := os.fork() if seed % 3 else ctypes.PyDLL(None).fork():
            return writer
        try:
            signal.alarm(300)  # It must not outlive a parent that was killed.
            write(shop if seed % 2 else opened(database), journal, seed)
        finally:
            traceback.print_exc()
            os._exit(1)

    def kill(writer):
        os.kill(writer, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1]) == -signal.SIGKILL

    writers = [start() for _ in range(8)]
    try:
        for _ in range(100):
            size, deadline = os.fstat(journal).st_size, time.monotonic() + 60
            while os.fstat(journal).st_size == size:
                assert time.monotonic() < deadline, "the writers are stuck"
                time.sleep(0.002)
            # Most writers are waiting. The last to finish a call is the likeliest to be in the middle of one.
            busy = json.loads(os.pread(journal, LINE, os.fstat(journal).st_size - LINE))[0]
            time.sleep(luck.random() / 200)
            victim = busy if busy in writers and luck.random() < 0.5 else luck.choice(writers)
            writers.remove(victim)
            assert kill(victim), "a writer failed"
            writers.append(start())
    finally:
        assert all([kill(writer) for writer in writers]), "a writer failed"  # noqa: C419


if __name__ == "__main__":
    main(*sys.argv[1:])
