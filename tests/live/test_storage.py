"""Databases that are shared, damaged, oddly set up or hard to reach."""

import json
import os
import random
import re
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest
import sqlalchemy as sa
from interrupting import ctrl_c_once
from live_support import ARMS, Clock, heard, run_sql

import acebandits as ace
from acebandits.live.storage import waiting
from acebandits.live.storage.location import read_location

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.mark.parametrize("apart", [False, True])
def test_threads_create_experiments_at_once(database, apart, tmp_path):
    start = threading.Barrier(4)

    def create(number):
        place = tmp_path / f"{number}.db" if apart and number else database
        start.wait()
        with ace.Experiment.create(place, "ucb1", ARMS, name=str(number)) as shop:
            shop.teach(shop.choose(unit=1).arm, 1)
            return shop.status().decisions

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(create, range(4))) == [1] * 4


def test_a_file_that_another_caller_creates_meanwhile_is_used(tmp_path, monkeypatch):
    place = tmp_path / "shop.db"

    def then_create(look):
        def looked(path, **keywords):
            answer = look(path, **keywords)
            if path == place:
                os.close(os.open(place, os.O_CREAT))
            return answer

        return looked

    for name in ("exists", "is_file"):
        monkeypatch.setattr(Path, name, then_create(getattr(Path, name)))
    with ace.Experiment.create(place, "ucb1", ARMS) as shop:
        assert shop.status().decisions == 0


@pytest.mark.parametrize("lost", [["version"], ["evidence", "decisions"], ["experiments", "evidence", "decisions"]])
def test_tables_that_were_never_made_are_made(database, lost):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        run_sql(shop, "UPDATE acebandits_version SET version_num = '1'")
        for table in ("receipts", "remnants", *lost):
            run_sql(shop, f"DROP TABLE acebandits_{table}")
    again = ace.Experiment.create(database, "ucb1", ARMS) if "experiments" in lost else ace.Experiment.open(database)
    with again:
        assert again.observe(again.choose(unit=1).id, 1)
        assert again.status().decisions == 1


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("postgresql://me:p@ss@h/db", {"password": "p@ss"}),
        ("postgres://me:a/b?c#d:e@h/db", {"password": "a/b?c#d:e"}),
        ("postgresql+psycopg://me:p%40ss@h/db", {"password": "p@ss"}),
        ("postgresql://me@corp:p@h/db", {"user": "me@corp", "password": "p"}),
        ("postgresql://h:1/db?user=me&password=p@ss", {"port": "1", "password": "p@ss"}),
        ("postgresql://me@h:1,[::1]:2/db", {"host": "h,::1", "port": "1,2"}),
        ("postgresql://me@%2Fsockets/db", {"host": "/sockets"}),
        ("postgresql://me@/db?host=/sockets", {"host": "/sockets"}),
        ("host=h user=me dbname = db password='a b://c'", {"password": "a b://c"}),
    ],
)
def test_addresses_of_servers(location, expected):
    assert read_location(location) == {"host": "h", "user": "me", "dbname": "db"} | expected


@pytest.mark.parametrize("path", ["a=b.db", "data/day=3/shop.db", "me@home.db", r"C:\me@home\shop.db", "12:30.db"])
def test_paths_of_files(path):
    assert read_location(path) == read_location(f"sqlite:///{path}") == path


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://me:a@hunter2/b@h/db",
        "postgresql://me:hunter2",
        "postgresql://me:hunter2?x=y@h/db",
        "postgresql://h/db&password=hunter2",
        "postgresql://h/db?password=a&hunter2=b",
        "jdbc:postgresql://h/db?password=hunter2",
        "mysql://me:hunter2@h/db",
        "me:hunter2@h/db",
        str(Path("postgresql://me:hunter2@h/db")),
        "host=h password=a hunter2",
        "Host=h;Password=hunter2",
        "host=h;password=hunter2",
        "dbname=postgresql://me:hunter2@h/db",
    ],
)
def test_an_address_that_cannot_be_read_is_not_repeated(location):
    with pytest.raises(ace.InputError, match="postgresql://") as failure:
        read_location(location)
    assert "hunter2" not in str(failure.value)


@on_postgresql
def test_a_server_is_reached_by_keywords_and_by_its_socket(database, tmp_path, monkeypatch):
    from psycopg.conninfo import make_conninfo

    monkeypatch.chdir(tmp_path)
    with ace.Experiment.create(make_conninfo(database), "ucb1", ARMS) as shop:
        decision, [(folders,)] = shop.choose(), run_sql(shop, "SHOW unix_socket_directories")
    with ace.Experiment.open(make_conninfo(database, host=f"{tmp_path},{folders}")) as shop:
        assert shop.observe(decision.id, 1)
    assert not list(tmp_path.iterdir())


@on_postgresql
@pytest.mark.parametrize("lost_replies", [1, 2])
def test_teaching_counts_once_though_the_reply_to_its_commit_is_lost(database, lost_replies, monkeypatch):
    import psycopg

    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        losses = [True] * lost_replies

        def commit(driver, commit=psycopg.Connection.commit):
            commit(driver)
            if losses and losses.pop():
                driver.close()
                driver.execute("SELECT 1")

        monkeypatch.setattr(psycopg.Connection, "commit", commit)
        if lost_replies > 1:
            with pytest.raises(ace.StorageError, match="try again"):
                shop.teach("a", 1)
        shop.teach("a", 1)
        assert (losses, heard(shop)["totals"]["pulls"]) == ([], [1, 0, 0])
        shop.teach("a", 1)
        assert heard(shop)["totals"]["pulls"] == [2, 0, 0]


@contextmanager
def locked(database):
    with ace.Experiment.open(database) as other, other._database.transaction(write=True) as connection:
        connection.execute("UPDATE acebandits_experiments SET name = name")
        yield


def test_readers_wait_for_no_writer(database, tmp_path):
    with ace.Experiment.create(database, "ucb1", ARMS, window=5, clock=(clock := Clock())) as shop:
        shop.choose_many(3000)
        clock.now += 5
        with ThreadPoolExecutor(1) as pool, locked(database):
            writer = pool.submit(shop.choose)
            assert (shop.status().open_windows, shop.export(tmp_path / "log.csv")) == (0, 3000)
            assert list(shop.probabilities()) == list(shop.arms) == ARMS
            assert not writer.done()
        assert writer.result().id.endswith("-3000")


def test_a_reader_saves_a_long_catch_up_for_the_next(database):
    with ace.Experiment.create(database, "ucb1", ARMS, window=5, clock=(clock := Clock())) as shop:
        shop.choose_many(3000)
        clock.now += 5
        assert shop.status() == shop.status()
        state = json.loads(run_sql(shop, "SELECT state FROM acebandits_experiments")[0][0])
        assert state["closed"] == state["tallied"] == 3000


def test_ctrl_c_ends_a_wait(database):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:

        def is_waiting():
            if shop._database.is_file:
                return Path(f"{database}-waiting").exists()
            ours = "application_name = current_setting('application_name')"
            return run_sql(shop, f"SELECT 1 FROM pg_stat_activity WHERE {ours} AND wait_event_type = 'Lock'")

        with locked(database), ctrl_c_once(is_waiting) as interrupt:
            shop.choose()
        assert not isinstance(interrupt.value.__context__, ace.StorageError | sqlite3.Error)  # It did not time out.
        assert shop.choose().id.endswith("-0")


def test_a_free_lock_is_left_for_an_older_claim_until_that_is_abandoned(tmp_path, monkeypatch):
    claim, naps = tmp_path / "claim", []
    claim.touch()
    os.utime(claim, (time.time(), time.time() - 1))
    monkeypatch.setattr(waiting, "_ABANDONED", 1000)
    monkeypatch.setattr(waiting, "time", own_time := SimpleNamespace(**vars(time)))  # Other threads may sleep too.
    own_time.sleep = lambda _: naps.append(1) or (len(naps) == 3 and os.utime(claim, (0, 0)))
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as connection:
        waiting.execute_when_free(connection, "BEGIN IMMEDIATE", 1000, claim)
        assert (len(naps), connection.in_transaction) == (3, True)


@on_sqlite
def test_an_overdue_writer_leaves_a_claim_only_while_it_waits(database):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop, ThreadPoolExecutor(1) as pool:
        with locked(database):
            writer = pool.submit(shop.choose)
            while not Path(f"{database}-waiting").exists():
                with suppress(TimeoutError):
                    writer.result(0.01)
        assert writer.result().id.endswith("-0")
        assert not Path(f"{database}-waiting").exists()


@on_postgresql
def test_nothing_is_left_in_a_session_for_a_pooler_to_pass_on(database):
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        for _ in range(10):
            shop.choose()
        with shop._database.engine.connect() as connection:
            assert connection.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements")) == 0
            changed = connection.scalars(sa.text("SELECT name FROM pg_settings WHERE source = 'session'"))
            assert set(changed) <= {"transaction_isolation"}
        assert run_sql(shop, "SHOW lock_timeout") == [("1min",)]


@on_sqlite
def test_nothing_needs_a_recent_sqlite(database, monkeypatch):
    statements, connect = [], sqlite3.connect

    def limited(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)
    with ace.Experiment.create(database, "ucb1", ARMS) as shop:
        assert len(shop.choose_many(units=range(1500))) == 1500
    assert any("INSERT INTO acebandits_decisions" in statement for statement in statements)
    assert not any("RETURNING" in statement for statement in statements)


@on_postgresql
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_unicode(database, encoding):
    import psycopg

    name = f"test_{uuid4().hex}"
    with psycopg.connect(database, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
        place = psycopg.conninfo.make_conninfo(database, dbname=name, options="")
        with ace.Experiment.create(place, "ucb1", ["東"], name="é"), ace.Experiment.open(place, name="é") as shop:
            assert shop.choose(unit="Zoë") == shop.choose(unit="Zoë")
            if encoding == "LATIN1":
                with pytest.raises(ace.StorageError, match="use a UTF8 database"):
                    shop.choose(unit="東")
            else:
                assert shop.choose(unit="東") == shop.choose(unit="東")
        admin.execute(f"DROP DATABASE {name}")


@on_postgresql
def test_a_connection_that_was_lost_while_idle_is_replaced(database):
    import psycopg

    with ace.Experiment.create(database, "ucb1", ARMS) as shop, psycopg.connect(database) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", run_sql(shop, "SELECT pg_backend_pid()")[0])
        assert shop.choose().id.endswith("-0")


@on_sqlite
def test_stale_copies_of_erased_ids_go_too(database):
    luck = random.Random(1)
    units = [f"<{luck.getrandbits(48):012x}>" for _ in range(20_000)]
    with ace.Experiment.create(database, "ucb1", ARMS, window="1h") as shop:
        shop.choose_many(units=units)

    def copies():
        return Counter(re.findall(r"<[0-9a-f]{12}>", Path(database).read_text("latin-1")))

    stale = [unit for unit, count in copies().items() if count > 2]  # One is in the table, and one in its index.
    with shop:
        assert shop.erase(*stale) == len(stale) > 0
        assert run_sql(shop, "PRAGMA integrity_check") == [("ok",)]
    assert copies().keys() == {*units} - {*stale}
