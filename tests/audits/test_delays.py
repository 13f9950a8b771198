"""Logs in which one arm's conversions come later than another's."""

import numpy as np
import pandas as pd
import pytest

import acebandits as ace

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


def test_a_better_arm_that_converts_later_leads(tmp_path):
    frame = log_of([0.8, 0.84], [0.1, 2.5])
    assert audited(frame.drop(columns="converted_at"), tmp_path).leader == "prompt"
    found = audited(frame, tmp_path)
    assert found.leader == "slow"
    assert found.status.arms[1].lift.estimate == pytest.approx(0.04, abs=0.025)  # over four standard errors
    assert f"later from 'slow' than from other arms. The latest {SIZE - found.decisions:,}" in found.cautions[0]


def test_every_way_to_give_the_times(tmp_path):
    frame = log_of([0.8, 0.84], [0.1, 2.5])[::50]
    found = audited(frame, tmp_path)
    assert found.decisions < len(frame)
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


def test_equal_delays_cost_no_decisions_and_unreadable_times_are_named(tmp_path):
    frame = log_of([0.1, 0.2], [1, 1])
    frame["converted_at"] = (frame.time + pd.Timedelta(hours=3)).where(frame.converted == 1)
    assert audited(frame, tmp_path).decisions == SIZE
    assert "did not look for late conversions" in audited(frame[:99].assign(time="noon"), tmp_path).columns
