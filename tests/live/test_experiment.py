import csv
import json
import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import live_crashes
import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from checks import LEAST_P, files_limited_to
from live_support import ARMS, Clock, Fading, run_sql, traffic

import acebandits as ace
from acebandits.audits import split
from acebandits.files.cells import normal
from acebandits.live import core, running_policy
from acebandits.live.core import Core
from acebandits.live.storage import upgrade

FIXTURES = Path(__file__).with_name("fixtures")
FIRST_FORMAT = {"seed": 1, "manual_updates": True, "control": "c", "epsilon": 0.1, "cap": 0.75}
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


def exported(shop, path):
    count = shop.export(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == count
    return rows


def figures(status):
    lifts = [(arm.lift.estimate, arm.lift.low, arm.lift.high) for arm in status.arms if arm.lift]
    arms = [(arm.pulls, arm.missing, arm.mean, arm.low, arm.high) for arm in status.arms]
    return [figure for part in arms + lifts for figure in part]


def assert_whole(shop, path):
    """The log, the evidence and the policy's totals all tell the same story."""
    rows, status = exported(shop, path), shop.status()
    with mock.patch.object(split, "FALSE_ALARM_RATE", LEAST_P):  # No seed fixes a log that many callers wrote at once.
        found = ace.audit(path, reward_range=status.reward_range, control=status.control)
    assert found.split.consistent
    assert found.status.moving == status.moving
    assert len([caution for caution in found.cautions if "Rewards missing" not in caution]) == bool(status.moving)
    assert [arm.name for arm in found.status.arms] == [normal(arm.name) for arm in status.arms]
    assert figures(found.status) == pytest.approx(figures(status))
    heard = shop._run(Core.to_dict)["heard"]["totals"]
    low, high = status.reward_range
    for place, arm in enumerate(status.arms):
        assert heard["pulls"][place] == arm.pulls - arm.missing
        assert heard["sums"][place] == pytest.approx(heard["pulls"][place] * ((arm.mean or 0) - low) / (high - low))
    assert sum(heard["pulls"]) + sum(heard["pending"]) == status.decisions
    return rows


class Alternating:
    """Sends each call to one of several handles on an experiment."""

    def __init__(self, *handles):
        self.handles, self.luck = handles, random.Random(1)

    def __getattr__(self, name):
        return getattr(self.luck.choice(self.handles), name)


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("beta-thompson", {}),
        ("explore-then-commit:m=4", {"window": 8}),
        (Fading(keep=0.8), {"window": 8, "manual_updates": True, "pulls": [3, 0, 1], "sums": [1, 0, 1]}),
    ],
)
def test_an_experiment_does_what_an_agent_does(database, policy, options, monkeypatch):
    monkeypatch.setattr(core, "TALLY_EVERY", 8)
    clock, own = Clock(), None if isinstance(policy, str) else Fading
    agent = ace.Agent(policy, ARMS, seed=1, clock=(other := Clock()), **options)
    with (
        ace.Experiment.create(database, policy, ARMS, seed=1, clock=clock, **options) as first,
        ace.Experiment.open(database, own, clock=clock) as second,
    ):
        assert traffic(Alternating(first, second), range(100), clock) == traffic(agent, range(100), other)
        assert figures(first.status()) == pytest.approx(figures(agent.status()))
        assert second._run(Core.to_dict)["heard"] == agent.to_dict()["state"]["heard"]


def test_a_refused_reward_changes_nothing(database):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        first, second = (decision.id for decision in shop.choose_many(2))
        assert (shop.observe(first, 1), shop.observe(first, 1)) == (True, False)
        before = shop.status()
        for key, reward in ((first, 0), (first + "0", 1), ("'; DROP TABLE x; --", 1), (second, 2)):
            with pytest.raises(ace.InputError):
                shop.observe_many([second, key], [1, reward])
        assert shop.status() == before
        assert shop.observe(second, 0)


@pytest.mark.parametrize("options", [{}, {"window": "1m", "cap": 50}, {"reward_range": (-5, 80)}])
def test_an_export_agrees_with_the_status(database, options, tmp_path):
    names, clock, luck = ['=1+1, "x"', "Total", "007", "a\xa0é"], Clock(), random.Random(1)
    size = 80 if options else 1
    with ace.Experiment.create(
        database, "beta-thompson:min_share=0.1", names[:3], clock=clock, seed=1, **options
    ) as shop:
        for day in range(6):
            clock.now += 60
            if day == 2:
                shop.change_arms(add=names[3:], retire=["007"])
            made = shop.choose_many(500, available=names[1:] if day == 3 else None)
            made += shop.choose_many(units=[f"-{day}", "@'; --", "Zoë"])[:1]
            ids = [decision.id for decision in made if luck.random() < 0.97]
            shop.observe_many(ids, [size * luck.random() ** 3 for _ in ids])
        rows = assert_whole(shop, tmp_path / "log.csv")
    assert len(rows) == (5 if "window" in options else 6) * 501 + 2
    assert (rows[500]["unit"], rows[0]["time"]) == ("'-0", "2027-01-15T08:01:00.000+00:00")
    assert [rows[0][f"probability:{names[3]}"], rows[-1]["probability:007"]] == ["", ""]


@on_sqlite
def test_an_export_replaces_only_an_export(database, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("mine")
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        for target in (notes, database):
            with pytest.raises(ace.InputError):
                shop.export(target)
        assert shop.export(tmp_path / "log.csv") == 0
        shop.choose()
        assert shop.export(tmp_path / "log.csv") == 1
    assert notes.read_text() == "mine"


def test_writers_killed_at_random_lose_and_double_nothing(database, tmp_path):
    journal = tmp_path / "journal"
    with ace.Experiment.create(database, "beta-thompson:min_share=0.1", ARMS, seed=1, clock=Clock()) as shop:
        subprocess.run([sys.executable, live_crashes.__file__, database, journal], check=True)
        shop.catch_up()  # This waits for any commit that a writer sent just before it was killed.
        rows = {row["id"]: row for row in assert_whole(shop, tmp_path / "log.csv")}
        owners, observed, new = {}, set(), 0
        for line in journal.read_text().splitlines():
            _, kind, detail, ids = json.loads(line)
            if kind == "observed":
                observed, new = observed | set(ids), new + detail
                continue
            for key, arm in ids.items():
                assert (rows[key]["arm"], rows[key]["unit"]) == (arm, detail or "")
                assert key not in owners or detail
                owners[key] = detail
        rewarded = {key for key, row in rows.items() if row["reward"]}
        assert observed <= rewarded
        assert 50 < new <= len(rewarded)
        assert all(float(rows[key]["reward"]) == live_crashes.reward_of(key) for key in rewarded)
        assert set(Counter(row["unit"] for row in rows.values() if row["unit"]).values()) == {1}
        # Whoever was cut off sends it all again.
        assert shop.observe_many(rows, map(live_crashes.reward_of, rows)) == len(rows) - len(rewarded)
        assert_whole(shop, tmp_path / "log.csv")


def test_threads_share_commits_but_not_errors(database, tmp_path):
    with ace.Experiment.create(database, "epsilon-greedy:rate=0.5", ARMS, seed=1, clock=Clock()) as shop:

        def serve(visitor):
            decision = shop.choose(unit=visitor)
            with pytest.raises(ace.InputError, match="no decision"):
                shop.observe("unknown", 1)
            return shop.observe(decision.id, visitor % 2)

        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(serve, [*range(60), *range(60)])) == 60
        assert len(assert_whole(shop, tmp_path / "log.csv")) == 60


def no_room_for_files(shop):
    return files_limited_to(300_000)


@contextmanager
def no_more_pages(shop):
    run_sql(shop, "PRAGMA max_page_count = 30")
    yield
    run_sql(shop, "PRAGMA max_page_count = 1000000")


@contextmanager
def disk_full_at_commit(shop):
    run_sql(
        shop,
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$; "
        "CREATE CONSTRAINT TRIGGER no_room AFTER INSERT ON acebandits_decisions INITIALLY DEFERRED "
        "FOR EACH ROW EXECUTE FUNCTION no_room()",
    )
    yield
    run_sql(shop, "DROP FUNCTION no_room CASCADE")


@contextmanager
def cut_off_before_commit(shop):
    import psycopg

    def cut(driver, commit=psycopg.Connection.commit):
        other = psycopg.connect(driver.info.dsn, password=driver.info.password)
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [driver.info.backend_pid])
        other.close()
        commit(driver)

    with mock.patch.object(psycopg.Connection, "commit", cut):
        yield


@pytest.mark.parametrize(
    ("database", "trouble", "message"),
    [
        ("sqlite", no_room_for_files, "disk may be full"),
        ("sqlite", no_more_pages, "free some disk space"),
        ("postgresql", disk_full_at_commit, "free some disk space"),
        ("postgresql", cut_off_before_commit, "connection was lost"),
    ],
    indirect=["database"],
)
def test_a_failing_database_gives_a_clear_error_and_stays_whole(database, trouble, message, tmp_path):
    with ace.Experiment.create(database, "beta-thompson", ARMS, seed=1) as shop:
        shop.observe(shop.choose().id, 1)
        before = shop.status()
        with trouble(shop), pytest.raises(ace.StorageError, match=message) as failure:
            shop.choose_many(8000)
        assert "\n" not in str(failure.value)
        with ace.Experiment.open(database) as other:
            assert shop.status() == other.status() == before
        assert shop.choose().id.endswith("-1")
        assert_whole(shop, tmp_path / "log.csv")


@on_postgresql
def test_a_password_is_never_shown(database):
    wrong = sa.make_url(database).set(password="hunter2").render_as_string(hide_password=False)
    for location in (wrong, wrong.replace("postgresql", "mysql", 1), wrong.replace("@127.0.0.1:", "@127.0.0.1:x")):
        with pytest.raises((ace.StorageError, ace.InputError)) as failure:
            ace.Experiment.open(location)
        assert "hunter2" not in str(failure.value)


def test_a_commit_waits_for_the_disk(database):
    careless = database.replace("options=", "options=-csynchronous_commit%3Doff+")
    with ace.Experiment.create(careless, "ucb1", ARMS), ace.Experiment.open(careless) as shop:
        if shop._database.is_file:
            assert run_sql(shop, "SELECT * FROM pragma_synchronous, pragma_journal_mode") == [(2, "wal")]
        else:
            assert run_sql(shop, "SHOW synchronous_commit") == [("on",)]


@on_sqlite
def test_no_call_reads_the_whole_log(database, monkeypatch):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        ids = [decision.id for decision in shop.choose_many(units=range(20_000))]
    thousands, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: thousands.append(1), 1000)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    with ace.Experiment.open(database) as shop:
        shop.choose(unit=19_999)
        shop.choose(unit="new")
        shop.observe_many(units=range(200), rewards=[1] * 200)
        shop.observe(ids[-1], 1)
        assert shop.status().decisions == 20_001
    assert 0 < len(thousands) < 40  # One pass over the log takes more than 100,000 of SQLite's steps.


def test_a_database_of_the_first_format_opens_whole(database, tmp_path, monkeypatch):
    if "://" in database:
        import psycopg

        with psycopg.connect(database) as connection:
            connection.execute((FIXTURES / "experiment-1.sql").read_text())
    else:
        shutil.copy(FIXTURES / "experiment-1.db", database)
    monkeypatch.setattr(running_policy, "PosteriorPolicy", type(None))  # It was made with no limit on new arms.
    replay, waiting = ace.Agent("beta-thompson", ARMS, **FIRST_FORMAT), []
    traffic(replay, range(60), waiting=waiting)
    with ace.Experiment.open(database) as shop:
        assert replace(shop.rules, tag=replay.rules.tag) == replay.rules
        assert figures(shop.status()) == pytest.approx(figures(replay.status()))
        same = [key.replace(replay.rules.tag, shop.rules.tag) for key in waiting]
        assert traffic(shop, range(60, 90), waiting=same) == traffic(replay, range(60, 90), waiting=waiting)
        assert_whole(shop, tmp_path / "log.csv")


def test_the_revision_is_the_last_migration():
    assert ScriptDirectory(Path(upgrade.__file__).with_name("migrations")).get_heads() == [upgrade.REVISION]


def test_a_database_holds_experiments_by_name(database):
    with (
        ace.Experiment.create(database, "ucb1", ARMS, seed=1) as first,
        ace.Experiment.create(database, Fading(), ["x"], seed=1, name="it's mine") as second,
    ):
        decision = first.choose(unit="v")
        assert second.choose(unit="v").arm == "x"
        with pytest.raises(ace.InputError, match="no decision"):
            second.observe(decision.id, 1)
        with pytest.raises(ace.InputError, match="already holds"):
            ace.Experiment.create(database, "ucb1", ["y"])
        for name, message in (("its mine", "did you mean"), ("it's mine", "your own policy")):
            with pytest.raises(ace.InputError, match=message):
                ace.Experiment.open(database, name=name)
        assert first.choose(unit="v") == decision

        run_sql(first, "UPDATE acebandits_experiments SET state = replace(state, 'format\": 2', 'format\": 9')")
        with pytest.raises(ace.InputError, match="later release"):
            first.choose()
        run_sql(first, "UPDATE acebandits_version SET version_num = 'next'")
        with pytest.raises(ace.InputError, match="later release"):
            ace.Experiment.open(database)


def test_a_wrong_file_is_left_as_it_was(tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "other.db"
    text.write_text("These are my notes.\n" * 50)
    with closing(sqlite3.connect(foreign)) as connection:
        connection.execute("CREATE TABLE mine (x)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path, message in ((text, "not a database"), (foreign, "no experiment"), (tmp_path / "typo.db", "no file")):
        with pytest.raises((ace.InputError, ace.StorageError), match=message):
            ace.Experiment.open(path)
    for path, policy in ((text, "ucb1"), (tmp_path / "new.db", "ucb9"), (tmp_path / "no" / "new.db", "ucb1")):
        with pytest.raises((ace.InputError, ace.StorageError)):
            ace.Experiment.create(path, policy, ARMS)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
