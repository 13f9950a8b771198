import os
import random
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from acebandits.cli import main

# Before NumPy loads: its idle threads spin, and take the cores from the other test processes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell that starts the tests in the background has them ignore Ctrl-C, which some of them send.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

_seeds = random.Random()


@pytest.fixture(autouse=True, scope="session")
def repeatable_seeds():
    """A job that is given no seed draws one. Here that follows from the name of its test or fixture."""
    source = SimpleNamespace(randbits=_seeds.getrandbits, randbelow=_seeds.randrange)
    with pytest.MonkeyPatch.context() as patch:
        for module in ("live.rules", "simulation.keywords"):
            patch.setattr(f"acebandits.{module}.secrets", source)
        yield


def pytest_fixture_setup(fixturedef):
    _seeds.seed(fixturedef.argname)


def pytest_runtest_call(item):
    _seeds.seed(item.originalname)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; gives `.code`, `.out` and `.err`."""

    def run(*arguments):
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        captured = capsys.readouterr()
        return SimpleNamespace(code=code, out=captured.out, err=captured.err)

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Figures are built but not rendered. That takes most of a report's time, and one test of it is enough."""
    monkeypatch.setattr("acebandits.reporting.style.render", lambda *_, **__: b"")


@pytest.fixture
def public_data():
    """The folder of public data sets, which are not ours to ship. See CONTRIBUTING.md."""
    folder = os.environ.get("ACEBANDITS_DATA")
    if not folder:
        pytest.skip("ACEBANDITS_DATA is not set")
    return Path(folder)


@pytest.fixture
def file(tmp_path):
    """Writes text to a file, and gives its path."""

    def write(text, name="export.csv"):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        return path

    return write
