import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import acebandits as ace

distributed = pytest.importorskip("distributed")

STUDY = """
bandits = [[0.6, 0.4], [0.5, 0.45, 0.2]]
policies = ["beta-thompson", "mine.py:Hopeful:c=0.5"]
epsilons = [0.05]
horizon = 500
runs = 100
seed = 1
"""
POLICY = """
from acebandits.policies.index import IndexPolicy

class Hopeful(IndexPolicy):
    c: float = 1.0

    def index(self, mean, pulls, t):
        return mean + self.c / pulls
"""


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each in its own process, on loopback."""
    contact = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", contact]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        single = ["--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
        workers = {name: start("worker", "--name", name, *single) for name in ("first", "second")}
        client = stack.enter_context(distributed.Client(scheduler_file=str(contact), timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(client=client, address=client.scheduler.address, scheduler=scheduler, workers=workers)


def test_a_cluster_that_loses_a_worker_and_then_its_scheduler(cli, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("acebandits.studies.summary._plots", lambda *_: [])
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "mine.py").write_text(POLICY)
    local = cli("run", tmp_path / "study.toml", "--out", tmp_path / "local", "--json")
    killed = []

    def kill_when_busy(process, name):
        def is_busy(dask_scheduler):
            return any(worker.name == name and worker.processing for worker in dask_scheduler.workers.values())

        while not cluster.client.run_on_scheduler(is_busy):
            time.sleep(0.01)
        process.kill()
        killed.append(name)

    def run_killing(process, busy_worker, out):
        threading.Thread(target=kill_when_busy, args=(process, busy_worker), daemon=True).start()
        return cli("run", tmp_path / "study.toml", "--out", tmp_path / out, "--json", "--cluster", cluster.address)

    remote = run_killing(cluster.workers["first"], "first", "remote")
    assert killed == ["first"]
    assert json.loads(remote.out) == json.loads(local.out)
    for path in (tmp_path / "local" / "bandits").iterdir():
        assert (tmp_path / "remote" / "bandits" / path.name).read_bytes() == path.read_bytes()

    near, far = (
        ace.simulate([0.6, 0.4], "beta-thompson", horizon=100, runs=20, seed=1, executor=executor).to_dict()
        for executor in (None, cluster.client)
    )
    assert far == near

    (tmp_path / "study.toml").write_text(STUDY.replace("runs = 100", "runs = 1e6"))
    lost = run_killing(cluster.scheduler, "second", "remote")
    assert lost.code == 2
    assert "was lost" in lost.err


def test_a_cluster_that_cannot_be_reached(cli, monkeypatch):
    monkeypatch.setattr("acebandits.studies.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        failed = cli("simulate", "--means", "0.6,0.4", "--policy", "ucb1", "--cluster", address)
        assert failed.code == 2
        assert f"no Dask scheduler answered at {address}" in failed.err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "[cluster]" in cli("simulate", "--means", "0.6,0.4", "--policy", "ucb1", "--cluster", address).err
