"""An experiment's page, and the series that its charts draw, in unusual cases."""

import html
import shutil
from pathlib import Path

import numpy as np
import pytest
from live_support import Clock

import acebandits as ace
from acebandits.service import demo
from acebandits.service.console import pages, views

VISIT = pages.Visit("token", "http://127.0.0.1:8016")


def test_a_time_series_follows_the_log(tmp_path):
    clock = Clock()
    with ace.Experiment.create(tmp_path / "shop.db", "uniform", ["a", "b"], window=60, cap=10, clock=clock) as shop:
        for available, reward in ((["a"], 2), (["b"], 30), (None, 5)):
            made = shop.choose_many(960, available=available)
            shop.observe_many([decision.id for decision in made], [reward] * 960)
            clock.now += 40
        series = shop.time_series()
    assert series.shares.tolist() == [[1, 0]] * 16 + [[0, 1]] * 16 + [[0.5, 0.5]] * 16
    assert [series.times[edge] - clock.now for edge in (0, 960, 2880)] == [-120, -80, -40]
    assert (series.period_edges[-1], *series.sizes.sum(axis=0)) == pytest.approx((1920, 960, 960))
    assert np.average(series.means, 0, series.sizes) == pytest.approx([2, 10])


@pytest.mark.parametrize(
    ("arms", "options", "decisions", "charts"),
    [
        (["a"], {}, 1, 2),
        (["_a", "東" * 500], {"window": "1w"}, 5, 1),
        (range(300), {"control": 299, "reward_range": (-5, 5)}, 40, 3),
    ],
)
def test_a_page_is_drawn(tmp_path, arms, options, decisions, charts):
    with ace.Experiment.create(tmp_path / "shop.db", "uniform", arms, **options) as shop:
        shop.observe(shop.choose_many(decisions)[0].id, 1)
        assert views.details(shop, VISIT).count("<figure>") == charts


def test_an_experiment_of_the_first_format_has_a_page_and_can_be_ended(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "live" / "fixtures" / "experiment-1.db", tmp_path / "shop.db")
    with ace.Experiments(tmp_path / "shop.db") as experiments, ace.Experiment.open(experiments.database) as shop:
        assert (experiments.list()[0].state, views.details(shop, VISIT).count("<figure>")) == ("running", 3)
        shop.stop()
        assert (shop.choose().arm, experiments.showing("nobody")) == ("c", ["default"])


def test_snippets_fall_back_on_the_control_and_keep_its_value_text(tmp_path):
    options = {"values": {"control": "</script>"}, "features": {"page": ["</script>"]}}
    with ace.Experiment.create(tmp_path / "shop.db", "uniform", ["new", "control"], **options) as shop:
        page = html.unescape(views.details(shop, VISIT))
    script = page[page.index("const post") : page.index("When they convert")]
    assert r'value = "\u003c/script>"' in script
    assert "<" not in script
    assert "get_string_value('default', '</script>', visitor)" in page


def test_the_demo_starts_again_after_its_user_added_an_experiment(tmp_path):
    with ace.Experiments(tmp_path / "demo.db", create=True) as experiments:
        ace.Experiment.create(experiments.database, "uniform", ["a"], name="mine")
        with pytest.raises(ace.InputError, match="real experiments"):
            demo.add_simulated(experiments)
        ace.Experiment.create(experiments.database, "uniform", ["a"], name="pop-up" + demo.LABEL)
        demo.add_simulated(experiments)
        assert len(experiments.list()) == 2
