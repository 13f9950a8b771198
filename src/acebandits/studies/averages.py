"""Findings across bandits, from each bandit's own, as JSON values. Every bandit counts the same."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from acebandits.jit.arrays import json_numbers
from acebandits.results.estimates import STATISTICS, Estimate

Json = dict[str, Any]
BY_EPSILON = ("sample_complexity", "lenient_regret")


def across(bandits: Sequence[Json], policies: Sequence[str]) -> list[Json]:
    """For each policy, its averages in the shape of one bandit's findings."""
    if len(bandits) == 1:
        return list(bandits[0]["results"])
    # Bandits that share a seed share their random numbers, so their errors add up in full.
    streams = np.unique([str(bandit["seed"]) for bandit in bandits], return_inverse=True)[1]
    averages: list[Json] = [
        {"policy": policy, "regret": None, "sample_complexity": [], "lenient_regret": []}
        | {"best_arm_share": float(np.mean([bandit["results"][place]["best_arm_share"] for bandit in bandits]))}
        for place, policy in enumerate(policies)
    ]
    grids = list(map(epsilons_of, bandits))
    shared = [epsilon for epsilon in grids[0] if all(epsilon in own for own in grids)]
    for measure, epsilon in [("regret", None), *product(BY_EPSILON, shared)]:
        cells = entries(bandits, measure, epsilon)
        means = np.array([[estimate_of(cell).mean for cell in row] for row in cells.values()])
        lowest = means == means.min(axis=0)
        shares = (lowest / lowest.sum(axis=0) * np.isfinite(means)).mean(axis=1)
        for (place, row), median, share in zip(cells.items(), np.median(means, axis=1), shares, strict=True):
            entry = _average(row, streams) | {"median": json_numbers(median), "lowest_share": float(share)}
            if measure == "sample_complexity":
                entry |= _statuses(row)
            if epsilon is None:
                averages[place][measure] = entry
            else:
                averages[place][measure].append({"epsilon": epsilon} | entry)
    return averages


def epsilons_of(findings: Json) -> list[float]:
    """Of a bandit or a study. A policy that can only draw an arm has none, and the rest have the same."""
    return [entry["epsilon"] for entry in max((found["sample_complexity"] for found in findings["results"]), key=len)]


def entries(bandits: Sequence[Json], measure: str, epsilon: float | None) -> dict[int, list[Json]]:
    """By the position of each policy that has a measure, its estimate on each bandit."""
    places = (place for place, found in enumerate(bandits[0]["results"]) if found[measure])
    return {place: [entry_of(bandit["results"][place], measure, epsilon) for bandit in bandits] for place in places}


def entry_of(found: Json, measure: str, epsilon: float | None) -> Any:
    return found[measure] if epsilon is None else next(e for e in found[measure] if e["epsilon"] == epsilon)


def estimate_of(entry: Json) -> Estimate:
    """JSON has null for an infinite mean, and for an error that one run cannot show."""
    mean, *rest = (entry[name] for name in STATISTICS)
    return Estimate(math.inf if mean is None else mean, *(math.nan if part is None else part for part in rest))


def _average(cells: list[Json], streams: Any) -> Json:
    """The interval covers the noise of the runs, for these very bandits. Each side keeps its skew."""
    mean, se, low, high = np.array([[cell[name] for name in STATISTICS] for cell in cells], dtype=float).T

    def pooled(errors: Any) -> float:
        return float(np.linalg.norm(np.bincount(streams, errors))) / len(cells)

    middle = mean.mean()
    return Estimate(middle, pooled(se), max(middle - pooled(mean - low), 0), middle + pooled(high - mean)).to_dict()


def caveat(count: Json) -> str | None:
    """Why one bandit's count of bad rounds is not the whole story, if it is not."""
    if count["status"] != "finite":
        return str(count["status"])
    if count["all_time"] == "infinite":
        return "endless"
    return "still_rising" if count.get("still_rising") else None


def _statuses(cells: list[Json]) -> Json:
    counts = Counter(filter(None, map(caveat, cells)))
    return {
        "status": next((status for status in ("infinite", "censored") if status in counts), "finite"),
        "caveats": dict(sorted(counts.items())),
    }
