"""Keys, restarts and a database that goes away. benchmarks/server.py has longer versions."""

import itertools
import os
import signal
import socket
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest
from serving import CLIENT_KEY, NEVER, Server

import acebandits as ace
from acebandits.service.console.sessions import is_valid, new_pass
from acebandits.service.handles import Handles
from acebandits.service.keys import ADMIN, CLIENT, find_keys
from acebandits.service.server import run
from acebandits.service.writer import Batch, commit

PATH = "/v1/experiments/default"


def test_keys_are_made_once_and_kept_private(tmp_path, monkeypatch):
    for name in (CLIENT, ADMIN):
        monkeypatch.delenv(name, raising=False)
    keys = find_keys(str(tmp_path / "shop.db"), is_public=True)
    assert find_keys(f"sqlite:///{tmp_path}/shop.db", is_public=False) == keys
    assert (list(tmp_path.iterdir()), keys.file.stat().st_mode & 0o777) == ([keys.file], 0o600)
    assert keys.admin != find_keys(str(tmp_path / "other.db"), is_public=False).admin
    assert keys.admin not in repr(keys)
    for given, message in (("short", "guess"), (keys.admin, "the same"), ("é" * 20, "ASCII")):
        monkeypatch.setenv(CLIENT, given)
        with pytest.raises(ace.InputError, match=message):
            find_keys(str(tmp_path / "shop.db"), is_public=True)
    link, expired = new_pass(keys, "link", 60), new_pass(keys, "link", -1)
    assert is_valid(keys, "link", link)
    assert not any([is_valid(keys, "session", link), is_valid(keys, "link", expired)])


def test_a_policy_that_cannot_be_loaded_stops_the_start(tmp_path):
    with pytest.raises(ace.InputError, match=r"mien\.py"):
        run(str(tmp_path / "shop.db"), host="127.0.0.1", port=0, workers=1, policies=("mien.py:Mine",), demo=False)


def test_a_fault_in_one_experiment_fails_no_other_in_its_commit(tmp_path):
    def choose(experiment, units):
        made = experiment.choose_many(units=units)
        assert experiment.name != "broken"
        return made

    names = ["first", "broken", "last"]
    for name in names:
        ace.Experiment.create(tmp_path / "shop.db", "uniform", ["a"], name=name).close()
    handles = Handles(str(tmp_path / "shop.db"), ())
    with handles.experiments:
        opened = [handles.get(name) for name in names]
        (first,), (broken,), (last,) = commit(handles, [Batch(name, choose, (), [[17]]) for name in names])
        assert (first[0].arm, broken.status, last[0].arm) == ("a", 500, "a")
        assert [each.status().decisions for each in opened] == [1, 0, 1]


def test_nothing_acknowledged_is_lost_when_the_server_is_killed(database):
    ace.Experiment.create(database, arms=["a", "b"]).close()
    shown, rewarded, enough, units = {}, set(), threading.Event(), itertools.count()

    def visit(server):
        with suppress(httpx.TransportError), server.with_key(CLIENT_KEY) as client:
            for unit in units:
                shown[unit] = client.post(f"{PATH}/decisions", json={"unit": unit}).json()["arm"]
                assert client.post(f"{PATH}/rewards", json={"unit": unit, "reward": 1}).json() == {"new": 1}
                rewarded.add(unit)
                if len(rewarded) > 60:
                    enough.set()

    with Server(database) as server, ThreadPoolExecutor(8) as pool:
        visitors = [pool.submit(visit, server) for _ in range(8)]
        enough.wait(120)
        server.process.kill()
        assert [visitor.result() for visitor in visitors] == [None] * 8
        assert server.process.stdout.read() == ""  # It ends only once no process of the server is left.
    with ace.Experiment.open(database) as shop:
        assert len(shown) <= shop.status().decisions <= len(shown) + 8
        assert shop.observe_many(units=rewarded, rewards=[1] * len(rewarded)) == 0 < len(rewarded)
        assert [decision.arm for decision in shop.choose_many(units=shown)] == list(shown.values())


def test_it_answers_503_while_the_database_fails_and_drains_on_sigterm(tmp_path):
    ace.Experiment.create(database := tmp_path / "shop.db", arms=["a", "b"]).close()
    with (
        Server(database, keys={}, tick=NEVER) as server,
        closing(sqlite3.connect(database, timeout=120, isolation_level=None)) as other,
    ):
        keys = dict(line.split("=") for line in (tmp_path / "shop.db.keys").read_text().split())
        client, visitor = server.with_key(keys[CLIENT]), {"unit": "visitor-17"}
        for old, new, status in (("acebandits_", "away_", 503), ("away_", "acebandits_", 200)):
            for table in ("version", "decisions"):
                other.execute(f"ALTER TABLE {old}{table} RENAME TO {new}{table}")
            assert client.post(f"{PATH}/decisions", json=visitor).status_code == status
            assert server.anyone.get("/health").status_code == status

        admin = server.with_key(keys[ADMIN])
        for children in Path(f"/proc/{server.process.pid}/task").glob("*/children"):
            for child in children.read_text().split():
                if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes():
                    os.kill(int(child), signal.SIGKILL)  # As if memory had run out.
        if sys.platform == "linux":
            assert [admin.get(PATH).status_code for _ in range(2)] == [503, 200]
            assert [client.post(f"{PATH}/decisions", json=visitor).status_code for _ in range(2)] == [503, 200]

        with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
            head = f"POST {PATH}/decisions HTTP/1.1\r\nHost: x\r\nX-API-Key: {keys[CLIENT]}\r\nContent-Length: 2\r\n"
            connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert connection.recv(1000).startswith(b"HTTP/1.1 100")
            os.killpg(server.process.pid, signal.SIGTERM)
            with suppress(ConnectionError):  # It has begun to drain once it takes no new connection.
                while True:
                    socket.create_connection(("127.0.0.1", server.port), timeout=120).close()
                    time.sleep(0.02)
            connection.sendall(b"{}")
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(120) == 0
        printed = server.log() + server.process.stdout.read()
        assert "no such table" in printed
        assert not [secret for secret in (*keys.values(), "visitor-17", "pass=") if secret in printed]
