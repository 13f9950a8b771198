"""A result as pandas tables and as an xarray Dataset."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from acebandits.errors import require, suggestion
from acebandits.results.data import ResultData
from acebandits.results.estimates import STATISTICS, Estimate
from acebandits.results.files import as_json
from acebandits.results.measures import MEASURES
from acebandits.results.policy_result import PolicyResult

if TYPE_CHECKING:
    import xarray as xr

Columns = dict[str, Any]
_COLUMNS = ["policy", "measure", "epsilon", "arm", "round", *STATISTICS, "status", "all_time"]
# What a quantity has one value for, besides policies, runs and times.
_AXES: dict[str, tuple[str, ...]] = {name: (measure.axis,) for name, measure in MEASURES.items() if measure.axis}
_AXES |= {"censored": ("epsilon",), "means": ("arm",)}


def to_pandas(result: ResultData, table: str) -> pd.DataFrame:
    makers = {"summary": _summary, "curves": _curves}
    if table == "runs":
        return pd.concat([_runs(policy) for policy in result], ignore_index=True)
    require(table in makers, f"there is no table {table!r}; {suggestion(str(table), [*makers, 'runs'])}")
    parts = [part for policy in result for part in makers[table](result, policy)]
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in _COLUMNS})


def _summary(result: ResultData, policy: PolicyResult) -> Iterator[Columns]:
    for measure in policy.curves.measures():
        rounds = [result.horizon if measure == "sample_complexity" else result.regret_horizon]
        yield _rows(result, policy, measure, rounds, getattr(policy, measure), policy.status)


def _curves(result: ResultData, policy: PolicyResult) -> Iterator[Columns]:
    for measure, curve in policy.curves.measures().items():
        yield _rows(result, policy, measure, policy.curves.times[: len(curve.mean)], curve, _curve_status(policy))


def _curve_status(policy: PolicyResult) -> Any:
    """By time and ε: a count is short from the first round that some run never reached."""
    return np.where(policy.curves.times[:, None] <= policy.counted_until, "finite", "censored")


def _rows(
    result: ResultData, policy: PolicyResult, measure: str, rounds: Any, estimate: Estimate, count_status: Any
) -> Columns:
    """A row for each time, and for each ε or arm."""
    text: Columns = {"policy": policy.policy, "measure": measure, "arm": None, "status": "finite", "all_time": None}
    if measure == "sample_complexity":
        text |= {"status": count_status, "all_time": [verdict for verdict, _ in policy.outlooks]}
    columns = {name: np.array(value, dtype=object) for name, value in text.items()}
    columns |= {"epsilon": np.array(math.nan), "round": np.reshape(rounds, (-1, 1))}
    if axis := MEASURES[measure].axis:
        columns[axis] = _labels(result, policy.epsilons)[axis]
    numbers = estimate.stacked().reshape(len(STATISTICS), len(rounds), -1)
    columns |= zip(STATISTICS, numbers, strict=True)
    return {name: np.broadcast_to(values, numbers.shape[1:]).ravel() for name, values in columns.items()}


def _labels(result: ResultData, epsilons: tuple[float, ...]) -> dict[str, Any]:
    return {"epsilon": np.array(epsilons, dtype=float), "arm": np.array(result.arms, dtype=object)}


def _runs(policy: PolicyResult) -> pd.DataFrame:
    """A row for each run and ε, or just for each run if there is no ε. An exact result has none."""
    if policy.runs is None:
        return pd.DataFrame(columns=["policy", "run", "epsilon", "weight", "rounds", "sample_complexity", "regret"])
    count, repeats = len(policy.runs), max(len(policy.epsilons), 1)
    columns = {"policy": policy.policy, "run": np.repeat(np.arange(count), repeats)}
    if policy.epsilons:
        columns["epsilon"] = np.tile(policy.epsilons, count)
    for name, values in _run_values(policy).items():
        if name not in _AXES:
            columns[name] = np.repeat(values, repeats)
        elif _AXES[name] == ("epsilon",) and policy.epsilons:
            columns[name] = values.ravel()
    return pd.DataFrame(columns)


def _run_values(policy: PolicyResult) -> dict[str, Any]:
    return policy.runs.arrays() | {"censored": policy.cut_short} if policy.runs else {}


def to_xarray(result: ResultData) -> "xr.Dataset":
    """Policies may differ in their runs and times. What one lacks is NaN, with a weight of 0."""
    import xarray as xr

    times = max((policy.curves.times for policy in result), key=len)
    runs = max(len(policy.runs or ()) for policy in result)
    coordinates: dict[str, Any] = {
        "policy": [policy.policy for policy in result],
        "time": times,
        "statistic": list(STATISTICS),
    }
    coordinates |= _labels(result, result.epsilons) | ({"run": np.arange(runs)} if runs else {})
    variables: dict[str, tuple[tuple[str, ...], Any]] = {}
    for position, policy in enumerate(result):
        for name, axes, values in _variables(policy):
            if name not in variables:
                shape = [len(coordinates[axis]) for axis in ("policy", *axes)]
                blank = {"b": False, "U": "", "f": 0.0 if name == "run_weight" else math.nan}[values.dtype.kind]
                variables[name] = (("policy", *axes), np.full(shape, blank, dtype=object if blank == "" else None))
            whole = variables[name][1][position, ...]
            common = tuple(map(slice, np.minimum(whole.shape, values.shape)))
            whole[common] = values[common]
    # Attributes are text, so that the Dataset can be written as NetCDF, whatever the size of the seed.
    attributes = {"version": result.version, "seed": str(result.seed), "settings": as_json(result.settings)}
    return xr.Dataset(variables | {"arm_mean": ("arm", list(result.means))}, coordinates, attributes)


def _variables(policy: PolicyResult) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    for measure in policy.curves.measures():
        axes = _AXES.get(measure, ())
        yield measure, ("statistic", *axes), getattr(policy, measure).stacked()
        yield f"{measure}_curve", ("statistic", "time", *axes), getattr(policy.curves, measure).stacked()
    yield "status", ("epsilon",), np.array(policy.status, dtype=str)
    yield "all_time", ("epsilon",), np.array([verdict for verdict, _ in policy.outlooks], dtype=str)
    yield "curve_status", ("time", "epsilon"), _curve_status(policy)
    yield "probed", (), np.array(policy.probed)
    yield "strided", (), np.array(policy.strided)
    yield "dropped_mass", (), np.array(policy.dropped_mass, dtype=float)
    for name, values in _run_values(policy).items():
        yield f"run_{name}", ("run", *_AXES.get(name, ())), values
    for name, values in (policy.runs.paths if policy.runs else {}).items():
        yield f"path_{name}", ("run", "time", *_AXES.get(name, ())), values
