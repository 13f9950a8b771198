import dataclasses
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot

import acebandits as ace
from acebandits.reporting import style
from acebandits.theory import sharpest_upper_bound


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def key(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_every_plot_keeps_its_points_in_view(any_result):
    names = ["regret", "policy_gap", "pulls"] + ["sample_complexity", "bad_rounds"] * bool(any_result.epsilons)
    for name in names:
        axes = getattr(any_result.plot, name)()
        points = np.concatenate([line.get_xydata() for line in axes.lines if line.get_transform() is axes.transData])
        placed = (axes.transData + axes.transAxes.inverted()).transform(points[np.isfinite(points).all(axis=1)])
        assert len(placed)
        assert ((placed > 0) & (placed < 1)).all(), name


def test_counts_are_drawn_in_order_under_their_bound(usual):
    axes = usual.plot.sample_complexity(policies="beta-thompson")
    measured = axes.lines[0]
    assert measured.get_xdata().tolist() == [0.05, 0.1, 0.6]
    assert measured.get_ydata().tolist() == usual[0].sample_complexity.mean[[2, 0, 1]].tolist()
    result = ace.simulate([0.6, 0.4], "explore-then-commit", epsilons=[0.1, 0.05], horizon=1000, runs=2, seed=1)
    bound = result.plot.sample_complexity().lines[-1]
    assert bound.get_ydata() == pytest.approx(sharpest_upper_bound(result.bandit, result[0].policy, [0.05, 0.1], 1000))


def test_no_bound_is_drawn_where_batches_void_it():
    result = ace.simulate([0.6, 0.4], "epsilon-greedy", epsilons=[0.05, 0.1], horizon=100, runs=2, seed=1, batch=10)
    assert "upper bound" not in key(result.plot.sample_complexity())


@pytest.mark.parametrize("text", ["mine.py", "ucb1:mine.py"])
def test_plotting_never_loads_a_policys_file(single, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # There is no such file here, so loading it would fail.
    result = dataclasses.replace(single, results=(dataclasses.replace(single[0], policy=text),))
    assert key(result.plot.sample_complexity()) == [text]


def test_infinite_and_censored_counts_do_not_pass_for_numbers(endless):
    axes = endless.plot.sample_complexity()
    assert {"infinite (proved)", "lower estimate (runs cut off)"} <= set(key(axes))
    lines = {line.get_label(): line for line in axes.lines}
    assert np.isnan(lines["ucb1"].get_ydata()[0])
    assert [text.get_text() for text in axes.texts] == ["∞"]

    axes = endless.plot.bad_rounds(0.05)
    lines = {line.get_label(): line for line in axes.lines}
    assert lines["ucb1"].get_xdata()[-1] == endless["ucb1"].runs.rounds.min()
    assert "ucb1 (runs cut off)" in key(endless.plot.distribution(0.05))


def test_the_distribution_is_weighted(usual):
    runs = usual["ucb1"].runs
    x, chances = usual.plot.distribution(0.1, policies="ucb1").lines[0].get_data()
    above = runs.sample_complexity[:, 0] > x[1:, None]
    assert chances[1:] == pytest.approx(above @ runs.weight / runs.weight.sum())
    assert abs(chances[1:] - above.mean(axis=1)).max() > 0.01


def test_the_distribution_says_what_it_shows(usual, exact):
    assert key(usual.plot.distribution())[:2] == ["beta-thompson (estimated)", "ucb1"]
    assert key(exact.plot.distribution())[1] == "ucb1 (Markov's bound)"


def test_arm_names_stay_text(usual):
    svg = ElementTree.fromstring(style.render(usual.plot.pulls().figure, "svg"))
    wanted = {"<b> (0.7)", "=1+1 (0.5)", "$5 off$ (0.4)", "[red] (0.3)", "_two lines [31m (0.2)"}
    assert wanted <= {text.text for text in svg.findall(".//{*}text")}


def test_a_plot_goes_on_given_axes_and_keeps_its_colour(usual):
    axes = pyplot.figure().subplots()
    assert usual.plot.regret(policies=["ucb1"], ax=axes) is axes
    assert [line.get_color() for line in axes.lines] == [style.COLORS[1]]


def test_a_pdf_has_fonts_that_publishers_take(usual):
    file = io.BytesIO()
    usual.plot.regret().figure.savefig(file, format="pdf")
    assert b"/FontFile2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()


def test_an_epsilon_must_have_been_measured(usual, wide):
    with pytest.raises(ace.InputError, match=r"0\.2 was not measured; choose from 0\.1, 0\.6, 0\.05"):
        usual.plot.bad_rounds(0.2)
    with pytest.raises(ace.InputError, match="regret only"):
        wide.plot.sample_complexity()
    assert not pyplot.get_fignums()
