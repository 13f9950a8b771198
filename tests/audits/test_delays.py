"""Logs in which one arm's conversions come later than another's."""

import numpy as np
import pandas as pd
import pytest

import acebandits as ace
from acebandits.audits.audit import audit_log
from acebandits.audits.logs import Log

START, DAYS, SIZE = pd.Timestamp("2026-03-01"), 28, 40_000


def log_of(rates, mean_delays, last_decision=DAYS):
    """As it stands on the last day. Delays are exponential, in days."""
    random = np.random.default_rng(1)
    days, arms = np.sort(random.uniform(0, last_decision, SIZE)), random.integers(2, size=SIZE)
    arrival = days + random.exponential(np.array(mean_delays)[arms])
    converted = (random.random(SIZE) < np.array(rates)[arms]) & (arrival < DAYS)
    time, converted_at = ((START + pd.to_timedelta(each, "D")).floor("s") for each in (days, arrival))
    columns = {"user_id": np.arange(SIZE), "time": time, "variant": np.array(["prompt", "slow"])[arms]}
    return pd.DataFrame(columns | {"converted": 1 * converted, "converted_at": converted_at.where(converted)})


def audited(frame, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    return ace.audit(tmp_path / "log.csv")


def test_a_better_arm_that_converts_later_leads_though_some_years_are_mistyped(tmp_path):
    frame = log_of([0.8, 0.84], [0.1, 2.5])
    assert audited(frame.drop(columns="converted_at"), tmp_path).leader == "prompt"
    for row, column in zip(frame.dropna().index, ("time", "converted_at"), strict=False):
        frame.loc[row, column] += pd.DateOffset(years=36)
    found = audited(frame, tmp_path)
    assert found.leader == "slow"
    assert found.status.arms[1].lift.estimate == pytest.approx(0.04, abs=0.025)  # over four standard errors
    assert f"later from 'slow' than from other arms. The latest {SIZE - found.decisions:,}" in found.cautions[0]


def test_every_way_to_give_the_times(tmp_path):
    frame = log_of([0.8, 0.84], [0.1, 2.5])[::50]
    found = audited(frame, tmp_path)
    assert found.decisions < len(frame)
    with_blanks = audited(frame.assign(time=frame.time.where(frame.index % 350 > 0)), tmp_path)
    assert with_blanks.decisions == pytest.approx(found.decisions, abs=12)
    frame.assign(time=frame.time.dt.tz_localize("UTC")).to_parquet(tmp_path / "log.parquet")
    assert ace.audit(tmp_path / "log.parquet").status == found.status
    for form in ("%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M:%S"):
        as_typed = {column: frame[column].dt.strftime(form) for column in ("time", "converted_at")}
        assert audited(frame.assign(**as_typed), tmp_path).status == found.status
    purchases = frame[frame.converted == 1].assign(time=frame.converted_at, event="purchase")
    events = pd.concat([frame.assign(event="view"), purchases])[["user_id", "time", "variant", "event"]]
    assert audited(events, tmp_path).status == found.status


def test_a_mailing_whose_conversions_have_tailed_off_has_a_leader(tmp_path):
    found = audited(log_of([0.2, 0.4], [0.1, 2], last_decision=0.01)[::10], tmp_path)
    assert (found.leader, found.decisions) == ("slow", SIZE // 10)


@pytest.mark.parametrize("last_decision", [DAYS, 0.01])
def test_no_arm_leads_while_delays_are_as_long_as_the_log(tmp_path, last_decision):
    found = audited(log_of([0.3, 0.3], [0.1, 14], last_decision)[::10], tmp_path)
    assert (found.trusted, found.leader, found.regret, found.target.ips) == (False, None, None, None)
    assert "too short to compare the arms" in str(found)


def in_memory(rates, delays, decided=lambda draws: draws, silence=0.0):
    """The audit of a log of length 1. `delays` takes exponential draws, uniform ones, and which rows are of arm b."""
    random = np.random.default_rng(1)
    times, arms = np.sort(decided(random.random(SIZE))), random.integers(2, size=SIZE)
    arrival = times + delays(random.exponential(size=SIZE), random.random(SIZE), arms)
    converted = (random.random(SIZE) < np.take(rates, arms)) & (arrival < 1)
    both = np.array([times, np.where(converted, arrival, np.nan)])
    return audit_log(Log("log", ("a", "b"), arms, np.where(converted, 1, silence), (0.0, 1.0), times=both))


@pytest.mark.parametrize("silence", [0.0, np.nan])
@pytest.mark.parametrize("decided", [lambda draws: draws**3, lambda draws: draws / 1000], ids=["early", "mailing"])
def test_a_thin_tail_that_outlasts_the_log_makes_no_winner(decided, silence):
    def delays(waits, draws, is_b):
        return waits * np.where(is_b & (draws < 0.15), 3, 0.02)

    equal, far_worse = (in_memory([0.6, rate], delays, decided, silence).status for rate in (0.6, 0.2))
    assert equal.arms[1].lift.high > 0
    assert (equal.arms[0].chance_best < 0.99, equal.slow_arms, equal.moving) == (True, ("b",), False)
    assert far_worse.arms[0].shortfall == 0


def test_no_arm_wins_until_conversions_tail_off():
    """Twice the delay then looks like half the rate."""
    assert not in_memory([0.3, 0.3], lambda waits, _, is_b: waits * (10 + 10 * is_b)).trusted


def test_a_trial_of_fixed_length_has_a_winner_once_all_have_ended():
    found = in_memory([0.3, 0.2], lambda *_: 0.33, lambda draws: 0.66 * draws)
    assert (found.decisions, found.status.arms[0].shortfall) == (SIZE, 0)


def test_a_verdict_is_true_of_delays_that_no_log_could_show():
    found = in_memory([0.3, 0.3], lambda _, draws, is_b: 2.0 * is_b * (draws < 0.3))
    assert "confidence if rates are steady, counting rewards that have not come as 0, 'a' is the best" in str(found)


def test_equal_delays_cost_no_decisions_and_unreadable_times_are_named(tmp_path):
    frame = log_of([0.1, 0.2], [1, 1])
    frame["converted_at"] = (frame.time + pd.Timedelta(hours=3)).where(frame.converted == 1)
    assert audited(frame, tmp_path).decisions == SIZE
    assert "did not look for late conversions" in audited(frame[:99].assign(time="noon"), tmp_path).columns
