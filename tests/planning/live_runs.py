"""A plan's experiments, run by a real agent on a clock."""

import numpy as np

import acebandits as ace
from acebandits.planning.runs import _odds_factors
from acebandits.planning.schedule import DAY


def drive(plan, outcome, run, rng, traffic):
    """One experiment on the run's truth: its loss, its bad days, its day of proof, and whether it ends badly.

    Rates that move are followed only while the test lasts.
    """
    scenarios, schedule, now = plan.scenarios, plan.schedule, [0.0]
    looks, gaps = schedule.looks_in(outcome.test_days), scenarios.gaps[run]
    options = {"epsilon": plan.epsilon, "planned": schedule.counted(looks), "window": schedule.window}
    if outcome.kind == "policy":
        options |= {"update_every": schedule.update_every, **plan.earlier_totals}
    agent = ace.Agent(outcome.policy, scenarios.names, seed=run, cap=scenarios.scale, clock=lambda: now[0], **options)
    place = {name: arm for arm, name in enumerate(scenarios.names)}
    orders, shares = scenarios.order_values, scenarios.band_shares
    step = np.gcd.reduce([schedule.unit, round(schedule.update_every), round(schedule.window or 0)])
    lost, bad, certain = 0.0, 0.0, np.inf
    for start in range(0, looks * schedule.unit, step):
        visitors = schedule.served(start + step) - schedule.served(start)
        factors = _odds_factors(traffic, np.array([(start + step / 2) / DAY]), schedule.days)
        odds = factors[run % len(factors)] * scenarios.rates[run] / (1 - scenarios.rates[run])
        rates = odds / (1 + odds)
        gaps_now = max(means := rates * (orders[run] @ shares)) - means
        bad += step / DAY * (gaps_now @ list(agent.probabilities().values()) > plan.epsilon)
        now[0] = start + step / 2
        decisions = agent.choose_many(visitors)
        arms = np.array([place[decision.arm] for decision in decisions])
        bands = rng.choice(len(shares), visitors, p=shares)
        rewards = (rng.random(visitors) < rates[arms]) * orders[run, arms, bands]
        sent = np.flatnonzero(rewards) if schedule.window else range(visitors)
        agent.observe_many([decisions[row].id for row in sent], rewards[sent].tolist())
        lost += gaps_now[arms].sum()
        now[0] = start + step
        if (
            now[0] % schedule.unit == 0
            and certain == np.inf
            and agent.status(steady=outcome.needs_steady_rates).certain_arm
        ):
            certain = now[0] / DAY
    gap, rest = gaps[place[agent.status().leader]], schedule.days - outcome.test_days
    is_wrong = gap > plan.epsilon
    return lost + rest * schedule.per_day * gap, bad + rest * is_wrong, certain, is_wrong


def compared(plan, outcome, traffic="steady"):
    """The plan's figures and a live agent's, by run: loss, bad days, day of proof, proof, and a bad ending."""
    rng, found = np.random.default_rng(1), outcome.under.get(traffic, outcome).runs
    real = np.array([drive(plan, outcome, run, rng, traffic) for run in range(len(found.lost))])
    planned = np.column_stack([found.lost, found.bad_days, found.certain_day, found.is_wrong])
    never = outcome.test_days + plan.schedule.in_days(1)
    return [
        np.column_stack([each[:, :2], each[:, 2].clip(max=never), np.isfinite(each[:, 2]), each[:, 3]])
        for each in (planned, real)
    ]
