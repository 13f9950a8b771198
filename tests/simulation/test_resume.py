import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from checks import files_limited_to

import acebandits as ace
from acebandits.cli import main
from acebandits.policies.catalogue import as_policy
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.parallel import chunks, workers
from acebandits.studies import checkpoints, folder, summary

OPTIONS = {"epsilons": [0.05], "horizon": 100, "runs": 40, "seed": 1}
BANDITS = [[0.6, 0.4], [0.5, 0.3, 0.2]]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """Drawing takes far longer than these studies do."""
    monkeypatch.setattr(summary, "_plots", lambda *_: [])


@pytest.fixture
def played(monkeypatch, tmp_path):
    """Continues the study in one folder, checks it against an unbroken one, and gives the runs that it cost."""
    counts, play = [], workers.play_runs

    def counting(job, first_run, runs, stop=None):
        counts.append(runs)
        return play(job, first_run, runs, stop)

    monkeypatch.setattr(workers, "play_runs", counting)

    def run(bandits=BANDITS, policies="ucb1", **changes):
        counts.clear()
        study = ace.study(bandits, policies, out=tmp_path / "out", **OPTIONS | changes)
        cost = sum(counts)
        unbroken = ace.study(bandits, policies, **OPTIONS | changes | {"seed": study.seed})
        for got, wanted in zip(study, unbroken, strict=True):
            assert (
                got.save(tmp_path / "a", overwrite=True).read_bytes()
                == wanted.save(tmp_path / "b", overwrite=True).read_bytes()
            )
        return cost

    return run


def test_only_what_is_new_is_computed(played):
    assert played() == 80
    assert played() == 0
    assert played(runs=65) == 50
    assert played(runs=40) == 0
    assert played(runs=50) == 20
    assert played(runs=7) == 14
    assert played(runs=66) == 2
    assert played(policies=["beta-thompson", "ucb1"]) == 80
    assert played(bandits={"new": [0.2, 0.1], "renamed": BANDITS[1]}) == 40


def test_precision_passes_through_the_same_stages(played):
    options = {"bandits": BANDITS[:1], "runs": 5000}
    rough = played(precision=0.02, **options)
    assert 500 < rough < 5000
    assert played(precision=0.02, **options) == 0
    assert played(precision=0.5, **options) == 0
    assert played(precision=0.015, **options) > 0


def test_a_study_with_no_seed_keeps_the_one_that_it_drew(played):
    assert played(seed=None) == 80
    assert played(seed=None, runs=41) == 2


def test_a_changed_setting_starts_afresh(played, monkeypatch):
    played()
    for change in [{"seed": 2}, {"horizon": 101}, {"epsilons": [0.06]}, {"stress": False}, {"leaps": False}]:
        assert played(**change) == 80
    assert played(policies="ucb1:min_share=0.1") == 80
    assert played(bandits=[ace.Bandit(means, reward_range=(0, 2)) for means in BANDITS]) == 80
    monkeypatch.setattr(checkpoints, "code_version", lambda: "a later release")
    assert played() == 80


def test_a_changed_function_for_random_bandits_starts_afresh(played):
    def drawing(top):
        return lambda rng: rng.random(2) * top

    assert [played(bandits=[drawing(top)]) for top in (1, 1, 0.5)] == [40, 0, 40]


def test_an_edited_policy_file_is_other_work(tmp_path):
    def key(bonus):
        (tmp_path / "mine.py").write_text(
            f"from acebandits.policies.index import IndexPolicy\nBONUS = {bonus}\n"
            "class Mine(IndexPolicy):\n    def index(self, mean, pulls, t):\n        return mean + BONUS / pulls\n"
        )
        policy = as_policy(f"{tmp_path / 'mine.py'}:Mine")
        return checkpoints.job_key(Job.of(ace.Bandit(BANDITS[0]), policy, Options(**OPTIONS)))

    assert key(1) == key(1) != key(2)


def test_saved_work_is_read_back_only_as_memory_allows(played, monkeypatch):
    bandits, opened, load = [[0.6, step / 100] for step in range(8)], [], checkpoints.Checkpoints.load
    large = {"runs": 200, "paths": True, "workers": 1}  # Over a megabyte each.
    played(bandits=bandits[1:], **large)
    monkeypatch.setattr(chunks, "_WAITING_BYTES", 0)
    monkeypatch.setattr(checkpoints.Checkpoints, "load", lambda *given: opened.append(given[1]) or load(*given))
    monkeypatch.setattr(folder.Folder, "keep", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):  # When the first result is ready.
        played(bandits=bandits, **large)
    assert 1 <= len(set(opened)) <= 3


def test_saving_often_takes_no_more_room_than_saving_once(played, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoints, "_WORK_FOR_EACH_SAVE", 0)
    monkeypatch.setattr(chunks, "_THREAD_SECONDS", 1e-9)
    played()
    with closing(sqlite3.connect(tmp_path / "out" / "progress.db")) as database:
        assert database.execute("select sum(last - first), count(*) > 4 from runs").fetchone() == (80, 1)
        assert database.execute("select done from sums").fetchall() == [(40,), (40,)]
    assert played(runs=45) == 10


def test_replaced_results_are_set_aside(tmp_path):
    first = ace.study(BANDITS, "ucb1", out=tmp_path, **OPTIONS)
    ace.study(BANDITS, "ucb1", out=tmp_path, **OPTIONS)
    assert not (tmp_path / "earlier").exists()
    ace.study(BANDITS, "ucb1", out=tmp_path, **OPTIONS | {"runs": 41})
    assert len(ace.load_study(tmp_path / "earlier" / "1")[0][0].runs) == 40
    assert len(ace.load_study(tmp_path)[0][0].runs) == 41
    with pytest.raises(ace.InputError, match="no file"):  # And never the numbers of the later study.
        first[0]


def test_a_folder_that_cannot_be_made_is_refused_with_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ace.InputError, match="file is not a folder"):
        ace.study(BANDITS, "ucb1", out=tmp_path / "file" / "study", **OPTIONS)


@pytest.mark.parametrize(("name", "message"), [("report.html", "not from a study"), ("progress.db", "damaged")])
def test_other_files_are_left_alone(tmp_path, name, message):
    (tmp_path / name).write_text("mine" * 100)
    with pytest.raises(ace.InputError, match=message):
        ace.study(BANDITS, "ucb1", out=tmp_path, **OPTIONS)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine" * 100]


def test_a_study_holds_its_folder_though_it_has_written_nothing(tmp_path):
    with folder.study_folder(tmp_path):
        pass
    with (
        folder.study_folder(tmp_path),
        closing(sqlite3.connect(tmp_path / "progress.db", timeout=0)) as other,
        pytest.raises(sqlite3.OperationalError, match="locked"),
    ):
        other.execute("select * from seed")


def command(tmp_path, bandits, runs):
    ace.simulate([0.5], "ucb1", **OPTIONS)  # There is then nothing to compile.
    options = "\n".join(f"{key} = {value}" for key, value in (OPTIONS | {"runs": runs}).items())
    (tmp_path / "study.toml").write_text(f"bandits = {bandits}\npolicies = ['ucb1']\n{options}")
    return ["run", tmp_path / "study.toml", "--out", tmp_path / "out"]


def stall(patch, when_saved):
    """Runs from the 300th on never come, so that a study can be stopped at a known stage."""
    play, commit = workers.play_runs, checkpoints.Checkpoints.commit_if_due

    def stalling(self, first_run, runs, stop):
        while first_run >= 300 and not stop[0]:
            time.sleep(0.01)
        return play(self, first_run, runs, stop)

    def telling(self):
        commit(self)
        if self.connection.execute("select 1 from sums where done >= 300").fetchone():
            when_saved()

    patch(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    patch(checkpoints, "_WORK_FOR_EACH_SAVE", 0)
    patch(chunks, "_CHUNK_NUMBERS", 5000)
    patch(workers, "play_runs", stalling)
    patch(checkpoints.Checkpoints, "commit_if_due", telling)


def test_a_study_continues_after_ctrl_c(played, cli, tmp_path):
    arguments = command(tmp_path, BANDITS[:1], 1000)
    with pytest.MonkeyPatch.context() as patches:
        stall(patches.setattr, lambda: signal.raise_signal(signal.SIGINT))
        stopped = cli(*arguments)
    assert (stopped.code, stopped.err) == (130, "Stopped. The same command continues from here.\n")
    assert 600 < played(bandits=BANDITS[:1], runs=1000) <= 700


@posix
def test_a_killed_study_continues(played, tmp_path):
    script = [sys.executable, __file__, *command(tmp_path, BANDITS[:1], 1000)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(script, stdout=subprocess.PIPE, text=True, env=environment) as child:
        try:
            assert child.stdout.readline() == "saved\n"
            with pytest.raises(ace.InputError, match="another study is running"):
                played()
        finally:
            child.kill()
    assert child.returncode == -signal.SIGKILL
    assert 600 < played(bandits=BANDITS[:1], runs=1000) <= 700


@posix
def test_a_study_continues_after_writes_have_failed(played, cli, tmp_path, monkeypatch):
    bandits = [[0.6, step / 100] for step in range(30)]
    arguments = command(tmp_path, bandits, 200)
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    with files_limited_to(100_000):
        failed = cli(*arguments)
    assert (failed.code, failed.err.count("\n")) == (2, 1)
    assert "run the same command to continue" in failed.err
    assert 0 < played(bandits=bandits, runs=200) < 30 * 200


if __name__ == "__main__":  # The study that is killed.
    stall(setattr, lambda: print("saved", flush=True))
    main(sys.argv[1:])
