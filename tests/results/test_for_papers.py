"""LaTeX tables, figures at a column's width, and what things look like at a prompt."""

import dataclasses
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import acebandits as ace
from acebandits.results import latex


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def rows_of(table):
    return [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line]


def test_a_table_has_each_mean_and_interval_to_the_figures_that_matter(usual):
    header, *rows = rows_of(usual.to_latex(["regret", "sample_complexity"], epsilons=[0.05, 0.6]))
    assert header == ["policy", "regret", r"bad rounds, $\varepsilon = 0.05$", r"bad rounds, $\varepsilon = 0.6$"]
    for row, policy in zip(rows, usual, strict=True):
        shown, found = [*map(float, re.findall(r"[\d.]+", row[1]))], policy.regret
        assert shown == pytest.approx([found.mean, found.low, found.high], abs=(found.high - found.low) / 40)
        assert row[3] == "$0$"
    assert [r"\mathbf" in row[1] for row in rows] == [True, False, False]


def test_a_table_marks_what_is_no_plain_number(endless):
    censored, infinite, finite = (row[1] for row in rows_of(endless.to_latex("sample_complexity", epsilons=0.05))[1:])
    assert (censored[:5], infinite, finite[:2]) == (
        r"$\geq",
        r"$\infty$",
        f"${endless[2].sample_complexity.mean[0]:.0f}"[:2],
    )


def test_a_label_cannot_run_commands(single):
    named = dataclasses.replace(single, results=(dataclasses.replace(single[0], policy="[a] \\input{x} 5% & $_\n"),))
    assert (
        rows_of(named.to_latex("regret").replace(r" \& ", "+"))[1][0] == r"{[}a{]} \textbackslash{}input\{x\} 5\%+\$\_"
    )


def test_a_label_has_nothing_that_pdflatex_refuses():
    greek = "".join(chr(code) for code in (*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)))
    assert latex.escaped(greek).isascii()
    assert latex.escaped("λ₁≤10⁶Ω") == r"$\lambda$$_1$$\leq$10$^6$$\Omega$"


def test_any_result_has_a_table(any_result):
    table = any_result.to_latex()
    assert len(rows_of(table)) == len(any_result) + 1
    assert "nan" not in table


def test_an_unknown_measure_is_refused(usual):
    with pytest.raises(ace.InputError, match="did you mean 'regret'"):
        usual.to_latex("regrets")
    with pytest.raises(ace.InputError, match="simulate again with `certain_within=`"):
        usual.plot.certainty()


def test_quantile_bands_are_weighted(usual, drawn):
    runs, levels = usual["ucb1"].runs, [0.1, 0.9]
    wanted = np.quantile(runs.paths["regret"], levels, axis=0, weights=runs.weight, method="inverted_cdf")
    assert usual.quantiles(levels, "regret", "ucb1") == pytest.approx(wanted)
    assert np.quantile(runs.regret, 0.9, method="inverted_cdf") != wanted[1, -1]
    (band,) = usual.plot.regret(quantiles=levels, policies="ucb1").collections
    assert set(band.get_paths()[0].vertices[:, 1]) == set(wanted.ravel())
    with pytest.raises(ace.InputError, match="paths=True"):
        drawn.plot.regret(quantiles=levels)


def test_the_lai_robbins_line(endless, drawn, tmp_path):
    rounds, heights = endless.plot.regret(lai_robbins=True).lines[-1].get_data()
    assert heights == pytest.approx(0.2 / (0.2 * np.log(1.5)) * np.log(rounds))
    with pytest.raises(ace.UnsupportedError, match="not a fixed one"):
        drawn.plot.regret(lai_robbins=True)
    linear = ace.simulate(ace.Linear([[1, 0], [0, 1], [1, 1]], [0.3, 0.2]), "ucb1", horizon=10, runs=2, seed=1)
    for result in (linear, ace.load(linear.save(tmp_path / "linear.npz"))):
        with pytest.raises(ace.UnsupportedError, match="share features"):
            result.plot.regret(lai_robbins=True)


def test_a_loose_bound_does_not_flatten_the_counts():
    result = ace.simulate([0.6, 0.59], "beta-thompson", epsilons=[0.002, 0.005], horizon=300, runs=20, seed=1)
    axes = result.plot.sample_complexity()
    assert axes.get_ylim()[1] < 100 * result[0].sample_complexity.mean.max()
    assert axes.get_legend().get_texts()[-1].get_text().endswith("left out")


def test_the_interval_of_a_zero_count_adds_no_empty_decades():
    result = ace.simulate([0.6, 0.4], "ucb1:ties=first", epsilons=0.1, horizon=100, runs=200, seed=1)
    assert result[0].curves.sample_complexity.mean[:2, 0].tolist() == [0, pytest.approx(1)]
    assert min(tick for tick in result.plot.bad_rounds().get_yticks() if tick) >= 0.1


@pytest.mark.parametrize("name", ["sample_complexity", "regret", "distribution", "pulls"])
@pytest.mark.parametrize("on_own_axes", [False, True])
def test_nothing_is_cut_off_at_a_columns_width(usual, name, on_own_axes):
    where = {"ax": pyplot.subplots(figsize=(3.25, 2.6))[1]} if on_own_axes else {"width": 3.25}
    axes = getattr(usual.plot, name)(**where)
    axes.figure.draw_without_rendering()
    page, drawn = axes.figure.bbox, axes.get_tightbbox()
    assert (page.width / axes.figure.dpi, page.contains(*drawn.p0), page.contains(*drawn.p1)) == (3.25, True, True)
    assert axes.bbox.height * axes.bbox.width > 0.25 * page.height * page.width


def test_all_that_a_result_holds_is_short_at_a_prompt(any_result):
    policy = any_result[0]
    for shown in (any_result, any_result.plot, policy, policy.curves, policy.runs, policy.pulls, policy.curves.regret):
        assert len(repr(shown)) < 3000
    assert any_result.is_random or len(repr(any_result.bandit)) < 600
    for shown in (any_result, policy):
        assert "<table>" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_a_long_table_is_abridged_at_a_prompt_and_printed_whole():
    result = ace.simulate([0.6, 0.4], "ucb1", epsilons=np.linspace(0.01, 0.1, 200), horizon=10, runs=2, seed=1)
    for shown in (result, result[0], result.pac()):
        assert repr(shown).count("\n") < 70
        assert shown._repr_html_().count("<tr>") < 50
        assert str(shown).count("\n") > 200


def test_the_example_makes_an_experiments_section(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path: path.touch())  # PDFs are slow.
    runpy.run_path(str(Path(__file__).parents[2] / "examples/experiments.py"), run_name="__main__")
    assert [len(list(tmp_path.glob(f"paper/*.{kind}"))) for kind in ("pdf", "tex", "npz")] == [5, 2, 1]
