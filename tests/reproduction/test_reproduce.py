import csv
import json
import math
from copy import copy

import numpy as np
import pytest

import acebandits as ace
from acebandits.reporting import style
from acebandits.reproduction import figures, report
from acebandits.reproduction.figures import ALGORITHM_1, ALGORITHM_2, UCB1
from acebandits.reproduction.verdicts import above, agrees, below, clearly_less, not_above

# Statements about limits, which no run can confirm.
LIMITS = {
    "Proposition 1",
    "Corollary 1",
    "Claim 3, UCB1",
    "Claim 3, explore-then-commit",
    "Proposition 3",
    "Proposition 4",
    "Separation, rates",
}


def times(factor, key=None):
    """Multiplies a measurement, or one policy's part of it."""

    def change(value):
        if key is not None:
            return value | {key: times(factor)(value[key])}
        return value.map(lambda part: part * factor) if isinstance(value, ace.Estimate) else value * factor

    return change


FALLING = np.geomspace(1e-4, 1, 11)
# The claim, the figure, the measurement, and a wrong value for it.
WRONG = [
    ("Figure 2, (1, 0)", "figure-2", "exact_counts", times(1.005)),
    ("Figure 2, (1, 0, 1)", "figure-2", "counts", times(1.02)),
    ("Figure 2, compared", "figure-2", "exact_regret", np.flipud),
    ("Claim 1", "claim-1", "run_gap_totals", times(1.02)),
    ("Proposition 1", "proposition-1", "known", times(50)),
    ("Corollary 1", "proposition-1", "unknown", lambda gaps: gaps + 0.001),
    ("Claim 2", "claim-2", "regret", times(1.25)),
    ("Claim 3, UCB1", "claim-3", "added", times(0.1, UCB1)),
    ("Claim 3, explore-then-commit", "claim-3", "added", times(0, "explore-then-commit")),
    ("Theorem 1", "theorems-1-and-2", "counts", times(2, ALGORITHM_1)),
    ("Theorem 2", "theorems-1-and-2", "counts", times(2000, ALGORITHM_2)),
    ("Proposition 2", "proposition-2", "counts", times(1 / 30, UCB1)),
    ("Proposition 3", "propositions-3-and-4", "counts", times(0.15)),
    ("Proposition 4", "propositions-3-and-4", "counts", times(FALLING)),
    ("Separation, crossing", "separation", "counts", times(1000, ALGORITHM_1)),
    ("Separation, rates", "separation", "counts", times(FALLING, ALGORITHM_2)),
    ("Theorem 6.1", "explore-then-commit", "by_length", times(1.02)),
    ("Equation 6.6", "explore-then-commit", "by_gap", times(1.2)),
]


@pytest.fixture(scope="module")
def found():
    return ace.reproduce()


def spoiled(found, name, field, change):
    (original,) = (each for each in found.exhibits if each.name == name)
    changed = copy(original)
    setattr(changed, field, change(getattr(original, field)))
    return changed


def measure_only(monkeypatch, exhibits):
    """Stands in measurements that were already made, as they take most of the time."""
    monkeypatch.setattr(report, "FIGURES", [type(each) for each in exhibits])
    for each in exhibits:
        monkeypatch.setattr(type(each), "__init__", lambda self, seed, each=each: vars(self).update(vars(each)))


def test_every_claim_holds_and_no_limit_is_called_confirmed(found):
    expected = {claim: "illustrated" if claim in LIMITS else "confirmed" for claim, *_ in WRONG}
    assert {check.claim: check.verdict for check in found.checks} == expected


@pytest.mark.parametrize(("claim", "name", "field", "change"), WRONG, ids=[case[0] for case in WRONG])
def test_wrong_numbers_give_a_failing_verdict(found, claim, name, field, change):
    verdicts = {check.claim: check.verdict for check in spoiled(found, name, field, change).checks()}
    assert verdicts[claim] == ("NOT SEEN" if claim in LIMITS else "FAILED")


def test_noise_clears_no_bound_and_a_nan_passes_nothing():
    noisy, missing = ace.Estimate(10, 1, 8, 12), ace.Estimate.exactly([10, math.nan])
    assert [below(noisy, 14), below(noisy, 16), above(noisy, 6), above(noisy, 4)] == [False, True] * 2
    assert not clearly_less(noisy, ace.Estimate(19, 1, 17, 21))
    assert not any(test(missing, 10) for test in (above, agrees, below, not_above))


def test_a_count_that_was_cut_off_is_not_used(monkeypatch):
    measured = figures.measured
    monkeypatch.setattr(figures, "measured", lambda *given, **options: measured(*given, **options, budget=1))
    counts = figures.all_time_counts((0.6, 0.4), ALGORITHM_2, np.array([1e-5, 0.5]), seed=1, runs=10)
    np.testing.assert_equal(counts.mean, [math.nan, 0])


def test_the_command_writes_every_figure_the_page_and_the_table(found, cli, tmp_path, monkeypatch):
    def quicker(figure, kind, render=style.render, **options):
        """Every figure is drawn for the page, and only the last for its own files."""
        is_last = figure.axes[0].get_title("left").startswith("(a) Against m")
        return render(figure, kind, **options) if kind == "svg" or is_last else kind.encode()

    monkeypatch.setattr(style, "render", quicker)
    measure_only(monkeypatch, found.exhibits)
    run = cli("reproduce", "--out", tmp_path)
    assert run.code == 0
    for kind, start in ("pdf", b"%PDF"), ("png", b"\x89PNG"):
        *others, last = ((tmp_path / f"{each.name}.{kind}").read_bytes() for each in found.exhibits)
        assert (others, last[:4]) == ([kind.encode()] * 9, start)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 10
    assert "All 18 checks agree" in page
    rows = list(csv.reader((tmp_path / "verdicts.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1:] == [[check.claim, check.prediction, check.measurement, check.verdict] for check in found.checks]
    assert all(cell in run.out for row in rows for cell in row)


def test_a_failure_leads_the_report_and_sets_the_exit_status(found, cli, tmp_path, monkeypatch, no_figures):
    measure_only(monkeypatch, [spoiled(found, "explore-then-commit", "by_gap", times(2))])
    for _ in range(2):  # The same files may be written again.
        run = cli("reproduce", "--out", tmp_path, "--json")
        assert (run.code, json.loads(run.out)["passed"]) == (1, False)
    assert "1 of 2 checks did not pass: Equation 6.6." in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["report.html", "reproduction.json", "claim-1.pdf"])
def test_a_folder_in_use_is_refused_before_any_work(cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr(report.FIGURES[0], "__init__", lambda *_: pytest.fail("it started work"))
    (tmp_path / name).write_text("mine")
    run = cli("reproduce", "--out", tmp_path)
    assert (run.code, run.err.count("\n")) == (2, 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
