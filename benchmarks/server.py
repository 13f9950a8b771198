"""The server's speed, its durability, and other people's clients. All is on loopback. It fails if a target is missed.

python benchmarks/server.py [speed] [large] [kills] [outage] [clients] [schema]

`speed` and `large` need wrk, and are the default. Run it under .ci/with-postgresql to try that database too; `outage`
needs it. `clients` and `schema` install OpenFeature's SDKs and Schemathesis, with pip and npm. Those and the large
database are kept in the folder ACEBANDITS_SCRATCH, if that is set.
"""

import csv
import http.client
import io
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
from timing import finish, judged, row, table

import acebandits as ace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import ADMIN_KEY, CLIENT_KEY, Server

ARMS = ["control", "b", "c"]
POSTGRESQL = os.environ.get("ACEBANDITS_POSTGRESQL")
TEMPORARY = tempfile.TemporaryDirectory()
SCRATCH = Path(os.environ.get("ACEBANDITS_SCRATCH") or TEMPORARY.name)
# Every request is a new visitor with a random id, which is the most work that a decision can be.
LOAD = """
math.randomseed(%(seed)d)
local headers = {["Authorization"] = "Bearer %(key)s"}
request = function()
  local body = string.format('%(body)s', math.random(2^30), math.random(2^30))
  return wrk.format("%(method)s", string.format("%(path)s", math.random(%(experiments)d) - 1), headers, body)
end
done = function(all, latency)
  local failed = all.errors.status + all.errors.timeout + all.errors.read + all.errors.write
  print(string.format("[%%f, %%f, %%d]", 1e6 * all.requests / all.duration, latency:percentile(99) / 1000, failed))
end
"""
PYTHON_CLIENT = """
import json, sys
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

url, key = sys.argv[1:]
api.set_provider(OFREPProvider(url, headers_factory=lambda: {"Authorization": f"Bearer {key}"}))
client, visitors = api.get_client(), [EvaluationContext(str(unit), {"country": "NO"}) for unit in range(100)]
answers = [[client.get_string_value("text", "", who), client.get_object_value("json", {}, who)] for who in visitors]
print(json.dumps([answers, client.get_string_details("none", "", visitors[0]).error_code]))
"""
NODE_CLIENT = """
import { OpenFeature } from "@openfeature/server-sdk";
import { OFREPProvider } from "@openfeature/ofrep-provider";

const [baseUrl, key] = process.argv.slice(2), answers = [];
await OpenFeature.setProviderAndWait(new OFREPProvider({ baseUrl, headers: [["Authorization", `Bearer ${key}`]] }));
const client = OpenFeature.getClient();
for (let unit = 0; unit < 100; unit++) {
  const who = { targetingKey: `${unit}`, country: "NO" };
  answers.push([await client.getStringValue("text", "", who), await client.getObjectValue("json", {}, who)]);
}
console.log(JSON.stringify([answers, (await client.getStringDetails("none", "", { targetingKey: "0" })).errorCode]));
"""


def new_databases():
    yield "SQLite", str(Path(TEMPORARY.name, f"{uuid4().hex}.db"))
    if POSTGRESQL:
        import psycopg

        with psycopg.connect(POSTGRESQL, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {(schema := f'bench_{uuid4().hex}')}")
        yield "PostgreSQL", psycopg.conninfo.make_conninfo(POSTGRESQL, options=f"-csearch_path={schema}")


def load(server, path="/ofrep/v1/evaluate/flags/e%d", experiments=1, seconds=3):
    """Requests a second from 64 connections, and the 99th percentile of their times in ms."""
    method, body = ("GET", "") if path == "/ping" else ("POST", '{"context": {"targetingKey": "%x%x"}}')
    terms = {"method": method, "body": body, "path": path, "experiments": experiments}
    (script := SCRATCH / "load.lua").write_text(LOAD % (terms | {"key": CLIENT_KEY, "seed": random.getrandbits(30)}))
    command = ["wrk", "-t1", "-c64", f"-d{seconds}s", "--timeout=30s", "-s", script, server.url]
    rate, slowest, failed = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert not failed, server.log()
    return rate, slowest


def speed():
    table("New visitors from 64 connections", "database", "empty route, a second", "decisions", "ratio", "99% within")
    for label, database in new_databases():
        ace.Experiment.create(database, arms=ARMS, name="e0", window="1d").close()
        with Server(database) as server:
            turns = [(*load(server, "/ping", seconds=2), *load(server)) for _ in range(3)]
        empty, _, rate, slowest = np.median(turns, axis=0)
        row(
            label, empty, rate, judged(label, rate / empty, "", at_least=0.5), judged(label, slowest, " ms", at_most=50)
        )


def large_database():
    """500 experiments. The newest has half of the five million decisions."""
    if not (path := SCRATCH / "large.db").exists():
        luck, now = np.random.default_rng(1), time.time() - 60 * 86_400
        with ace.Experiments(path, create=True) as experiments:
            for number in range(499, -1, -1):
                options = {"name": f"e{number}", "window": "1h", "clock": lambda: now}  # noqa: B023
                experiment = ace.Experiment.create(experiments.database, arms=ARMS, **options)
                for batch in range(1 if number else 500):
                    made = experiment.choose_many(units=[f"{number}-{batch}-{unit}" for unit in range(5010)])
                    won = [decision.id for decision in itertools.compress(made, luck.random(len(made)) < 0.05)]
                    experiment.observe_many(won, [1] * len(won))
                    now += 4000
                experiment.status()
    return path


def large():
    def seconds(path):
        start = time.perf_counter()
        server.admin.get(path).raise_for_status()
        return time.perf_counter() - start

    pages = ("/", "/experiments/e0", "/v1/experiments")
    with Server(large_database()) as server, ThreadPoolExecutor(1) as pool:
        table("500 experiments, five million decisions", "page", "first load", "later loads")
        for page in pages:
            first, *later = (seconds(page) for _ in range(4))
            row(page, judged(page, first, " s", at_most=1), judged(page, np.median(later), " s", at_most=1))
        table("New visitors there, from 64 connections", "case", "a second", "99% within")
        for case, experiments in (("one experiment", 1), ("ten", 10), ("all 500", 500)):
            rate, slowest = load(server, experiments=experiments)
            row(case, rate, judged(case, slowest, " ms", at_most=50))
        loading, times = pool.submit(load, server, seconds=5), []
        while not loading.done():
            times.append(seconds(pages[len(times) % 2]))
        rate, slowest = loading.result()
        case = f"one, while pages load without pause (in at most {max(times):.2f} s)"
        row(case, rate, judged("beside pages", slowest, " ms", at_most=50))
        table("Erasing, while decisions wait", "visitors", "seconds")
        units = [f"0-{random.randrange(500)}-{random.randrange(5000)}" for _ in range(1000)]
        start = time.perf_counter()
        server.admin.post("/v1/erasures", json={"units": units}, timeout=60).raise_for_status()
        row(len(units), time.perf_counter() - start)


def post(connection, route, body):
    connection.request("POST", f"/v1/experiments/{route}", json.dumps(body), {"X-API-Key": CLIENT_KEY})
    response = connection.getresponse()
    return response.status, json.load(response)


class Visitor:
    """Enrols units and sends two orders for each. After a failure it repeats the request that was cut off."""

    def __init__(self, number):
        self.name, self.prefix, self.step = f"e{number % 2}", f"{number}-", 0
        self.shown, self.orders, self.repeats = {}, {}, 0

    def run(self, port, steps=10**9):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(steps):
                unit, turn = f"{self.prefix}{self.step // 3}", self.step % 3
                route, more = ("rewards", {"reward": turn, "event": turn}) if turn else ("decisions", {})
                status, answer = post(connection, f"{self.name}/{route}", {"unit": unit, **more})
                if status == 503:
                    return
                assert status == 200, answer
                if turn:
                    self.orders[unit] = self.orders.get(unit, 0) + turn
                    self.repeats += not answer["new"]
                else:
                    self.shown[unit] = answer["id"], answer["arm"]
                self.step += 1

    def run_until_cut_off(self, port):
        with suppress(OSError, http.client.HTTPException):
            self.run(port)


def visitors_of(database):
    for name in ("e0", "e1"):
        ace.Experiment.create(database, arms=ARMS, name=name, window="1w", cap=100).close()
    return [Visitor(number) for number in range(16)]


def check_log(server, visitors):
    """Every request that was acknowledged, and how many decisions and totals of orders the log has otherwise."""
    for visitor in visitors:
        visitor.run(server.port, steps=1)
    logged = {}
    for name in ("e0", "e1"):
        with ace.Experiment.open(server.database, name=name, clock=lambda: time.time() + 1e7) as experiment:
            experiment.catch_up()
        for line in csv.DictReader(io.StringIO(server.admin.get(f"/v1/experiments/{name}/export").text)):
            logged[line["unit"], line["reward"], line["arm"], name] = line["\ufeffid" if "\ufeffid" in line else "id"]
    told = {
        (unit, str(float(visitor.orders.get(unit, 0))), arm, visitor.name): key
        for visitor in visitors
        for unit, (key, arm) in visitor.shown.items()
    }
    surplus = sum(each.decisions for each in ace.Experiments(server.database).list()) - len(logged)
    return sum(visitor.step for visitor in visitors), len(logged.items() ^ told.items()) + surplus


def kills(times=50):
    table("SIGKILL under load", "database", "kills", "acknowledged", "rewards kept but unanswered", "lost or doubled")
    for label, database in new_databases():
        visitors = visitors_of(database)
        for _ in range(times):
            with Server(database) as server, ThreadPoolExecutor(len(visitors)) as pool:
                before = sum(visitor.step for visitor in visitors)
                running = [pool.submit(visitor.run_until_cut_off, server.port) for visitor in visitors]
                while sum(visitor.step for visitor in visitors) < before + 100:
                    time.sleep(0.01)
                time.sleep(random.random() / 10)
                os.killpg(server.process.pid, signal.SIGKILL)  # The writer too, in the middle of a commit.
                [each.result() for each in running]
        with Server(database) as server:
            acknowledged, wrong = check_log(server, visitors)
        row(label, times, acknowledged, sum(each.repeats for each in visitors), judged(label, wrong, "", at_most=0))


def outage():
    import psycopg

    with psycopg.connect(POSTGRESQL) as connection:
        data = Path(connection.execute("SHOW data_directory").fetchone()[0])
    assert data.parent.name.startswith("acebandits-postgresql."), "only the throwaway server may be stopped"
    program = Path((data / "postmaster.opts").read_text().split()[0]).with_name("pg_ctl")

    def control(*words):
        owner = {"user": data.owner()} if os.geteuid() == 0 else {}
        command = [program, "-D", data, "-l", data.parent / "log", *words]
        subprocess.run(command, cwd=data.parent, check=True, capture_output=True, **owner)

    def statuses():
        asked = [server.anyone.get("/health"), server.admin.get("/v1/experiments/e0"), server.admin.get("/")]
        asked.append(server.client.post("/ofrep/v1/evaluate/flags/e0", json={"context": {"targetingKey": "0-0"}}))
        return {response.status_code for response in asked}

    *_, (_, database) = new_databases()
    visitors = visitors_of(database)
    table("PostgreSQL crashes under load, with two workers", "crashes", "acknowledged", "lost or doubled")
    with Server(database, "--workers", "2") as server, ThreadPoolExecutor(len(visitors)) as pool:
        for _ in range(5):
            running = [pool.submit(visitor.run, server.port) for visitor in visitors]
            time.sleep(1)
            control("stop", "--mode=immediate")
            try:
                [each.result() for each in running]  # Each ends at its first 503.
                assert statuses() == {503}
            finally:
                control("restart")
            assert statuses() == {200}
        acknowledged, wrong = check_log(server, visitors)
    row(5, acknowledged, judged("outage", wrong, "", at_most=0))


def installed(*packages):
    """The folder of programs of an environment that has these."""
    if not (folder := SCRATCH / "tools").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", "--no-compile", *packages], check=True)
    return folder / "bin"


def clients():
    python = installed("openfeature-provider-ofrep") / "python"
    npm = ["npm", "install", "--silent", "--prefix", SCRATCH, "@openfeature/server-sdk", "@openfeature/ofrep-provider"]
    subprocess.run(npm, check=True)
    (SCRATCH / "client.mjs").write_text(NODE_CLIENT)
    with Server(next(new_databases())[1]) as server:
        for name, values in (("text", None), ("json", {arm: {"arm": arm} for arm in ARMS})):
            server.admin.post("/v1/experiments", json={"name": name, "arms": ARMS, "values": values})
        commands = [[python, "-c", PYTHON_CLIENT], ["node", SCRATCH / "client.mjs"]] * 2
        runs = [json.loads(subprocess.check_output([*command, server.url, CLIENT_KEY])) for command in commands]
        assert [each["decisions"] for each in server.admin.get("/v1/experiments").json()["experiments"]] == [100, 100]
    answers, error = runs[0]
    assert {text for text, _ in answers} == {value["arm"] for _, value in answers} == set(ARMS)
    assert (error, runs) == ("FLAG_NOT_FOUND", [runs[0]] * 4), [error for _, error in runs]
    print("\nOpenFeature's Python and Node clients get the same variants for 100 visitors, twice each.")


def schema():
    """First with made-up names, and then with that of an experiment, which is kept from being deleted."""
    program, checks = installed("schemathesis") / "schemathesis", "not_a_server_error,response_schema_conformance"
    with Server(next(new_databases())[1]) as server:
        server.admin.post("/v1/experiments", json={"name": "e0", "arms": ["0", "a"], "window": "1d"})
        for settings, more in (("", []), ('[parameters]\n"path.name" = "e0"', ["--exclude-method", "DELETE"])):
            (config := SCRATCH / "schemathesis.toml").write_text(settings)
            command = [program, "--config-file", config, "run", f"{server.url}/openapi.json", "--checks", checks]
            command += ["--header", f"Authorization: Bearer {ADMIN_KEY}", "--max-examples", "50", *more]
            subprocess.run(command, cwd=SCRATCH, check=True)
        # Uvicorn notes each request that is not HTTP, such as one with a null byte in a header.
        assert all("Invalid HTTP request" in line for line in server.log().splitlines()), server.log()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, large, kills, outage, clients, schema)}
    for name in sys.argv[1:] or ["speed", "large"]:
        parts[name]()
    finish()
