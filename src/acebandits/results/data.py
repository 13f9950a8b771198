"""What a simulation or an exact calculation found, without the ways to present it. All is in the user's units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.kinds import bandit_from_dict
from acebandits.bandits.varying import Varying
from acebandits.errors import InputError, positive_number, require, suggestion
from acebandits.jit.arrays import Matrix
from acebandits.reporting.formats import plural
from acebandits.results.counts import Count
from acebandits.results.estimates import STATISTICS, Estimate
from acebandits.results.measures import MEASURES
from acebandits.results.policy_result import PolicyResult
from acebandits.results.quantiles import weighted_quantiles
from acebandits.results.trends import Trend


@dataclass(frozen=True, eq=False, repr=False)
class ResultData:
    """One `PolicyResult` for each policy, in order. Index it by position or by the policy's text."""

    arms: tuple[str, ...]
    means: tuple[float, ...]
    results: tuple[PolicyResult, ...]
    options: dict[str, Any]  # As JSON values.
    # The bandit; or its JSON values, if it was loaded or is random. Large tables are slow to convert either way.
    source: Bandit | Varying | dict[str, Any]
    version: str = field(default_factory=cache(lambda: version("acebandits")))

    def __iter__(self) -> Iterator[PolicyResult]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, policy: int | str | PolicyResult) -> PolicyResult:
        if isinstance(policy, PolicyResult):
            return policy
        if not isinstance(policy, str):
            require(
                -len(self) <= policy < len(self),
                f"there is no policy at position {policy}; this result has {len(self)}, counted from 0.",
            )
            return self.results[policy]
        labels = [result.policy for result in self]
        matches = [r for r in self if r.policy == policy] or [r for r in self if r.policy.split(":")[0] == policy]
        if not matches:
            raise InputError(f"there is no result for {policy!r}; {suggestion(policy, labels)}")
        require(len(matches) == 1, f"{policy!r} fits several results; choose from {', '.join(labels)}.")
        return matches[0]

    @property
    def settings(self) -> dict[str, Any]:
        """The bandit and every option, as JSON values: what it takes to get these numbers again."""
        return {"bandit": self.source if isinstance(self.source, dict) else self.source.to_dict(), **self.options}

    @property
    def epsilons(self) -> tuple[float, ...]:
        return self.counted[0].epsilons

    @cached_property
    def counted(self) -> Self:
        """Without the policies that got regret alone, as they draw an arm in Python, beside others that got counts."""
        results = tuple(policy for policy in self if policy.epsilons)
        return replace(self, results=results) if 0 < len(results) < len(self) else self

    @property
    def is_random(self) -> bool:
        """Whether every run drew its own bandit. `means` are then averages, and no one arm is the best."""
        runs = self.results[0].runs
        return runs is not None and runs.means is not None

    @property
    def varying(self) -> Varying | None:
        """The bandit, if each round has its own means. `means` are then averages over the rounds."""
        # Only other kinds than `Bandit` are saved with their kind.
        bandit = self.bandit if isinstance(self.source, dict) and "kind" in self.source else self.source
        return bandit if isinstance(bandit, Varying) else None

    @property
    def best_first(self) -> list[int]:
        """The positions of the arms, highest mean first."""
        return sorted(range(len(self.means)), key=lambda arm: -self.means[arm])

    def best_arm_share(self, policy: PolicyResult) -> float:
        """The share of the rounds, up to the regret horizon, that went to an arm with the highest mean."""
        if policy.runs is not None and policy.runs.best_pulls is not None:
            return float(policy.runs.best_pulls.mean() / self.regret_horizon)
        if policy.runs is None or policy.runs.means is None:
            means, pulls, weight = np.array([self.means]), policy.pulls.mean[None], None
        else:
            means, pulls, weight = policy.runs.means, policy.runs.pulls, policy.runs.weight
        of_the_best = np.sum(pulls, axis=1, where=means == means.max(axis=1, keepdims=True))
        return float(np.average(of_the_best, weights=weight) / self.regret_horizon)

    def regret_against_fixed(self, policy: int | str | PolicyResult = 0) -> Estimate:
        """Regret against the one arm that is best over all the rounds. A policy that follows change can go below 0."""
        regret, lead = self[policy].regret, self._lead_over_fixed
        return Estimate(regret.mean - lead, regret.se, regret.low - lead, regret.high - lead)

    @cached_property
    def _lead_over_fixed(self) -> float:
        """What each round's best arm earns beyond the best fixed arm."""
        if not self.varying:
            return 0.0
        means, best = self.varying.averages(self.regret_horizon)
        return float(best - means.max()) * self.regret_horizon

    @property
    def horizon(self) -> float:
        return float(self.options["horizon"])

    @property
    def regret_horizon(self) -> int:
        return int(self.results[0].curves.regret_times[-1])

    @property
    def seed(self) -> int | None:
        return self.options.get("seed")

    @property
    def span(self) -> str:
        """The rounds that the counts cover, in words."""
        return "over all time" if self.horizon == math.inf else f"in {plural(self.horizon, 'round')}"

    @property
    def tolerance(self) -> float:
        """The expected bad rounds that a run may still have had when it was stopped as finished."""
        return float(self.options.get("tolerance", 0.0)) if self.horizon == math.inf else 0.0

    def shortfall(self, policy: PolicyResult) -> float:
        """The most that stopping runs, or dropping states, can have taken from a finite count."""
        return self.tolerance + policy.dropped_mass * self.regret_horizon

    @cached_property
    def indices_with_bad_rounds(self) -> list[int]:
        """The positions of the values of ε at which some policy has any, least ε first."""
        any_bad = np.any([policy.sample_complexity.mean > 0 for policy in self.counted], axis=0)
        return [int(index) for index in np.argsort(self.epsilons, kind="stable") if any_bad[index]]

    def index_of(self, epsilon: float | None) -> int:
        """The position of an ε among those measured. For None, the middle one of those with bad rounds."""
        self.counted_one(self.counted[0])
        if epsilon is None:
            indices = self.indices_with_bad_rounds or [int(np.argmin(self.epsilons))]
            return indices[len(indices) // 2]
        distances = np.abs(np.divide(self.epsilons, positive_number(epsilon, "ε")) - 1)
        listed = ", ".join(f"{each:g}" for each in self.epsilons[:30])
        require(distances.min() <= 1e-5, f"ε = {epsilon} was not measured; choose from {listed}.")
        return int(distances.argmin())

    def count(self, policy: PolicyResult, epsilon_index: int) -> Count:
        return Count(policy, epsilon_index, self.horizon, is_fixed=not (self.is_random or self.varying))

    def counts(self, policy: PolicyResult) -> list[Count]:
        return [self.count(policy, index) for index in range(len(policy.epsilons))]

    def trend(self, policy: int | str | None = None, epsilon: float | None = None) -> Trend | None:
        """What the runs show about a count over all time, if nothing is proved and the bandit is fixed."""
        return self.count(self.counted_one(policy), self.index_of(epsilon)).trend

    def epsilon_for(self, measure: str, epsilon: float | None) -> float | None:
        """The ε that was measured and is meant, as for `index_of`; or None for a measure that has none."""
        self[0].curve(measure)
        return self.epsilons[self.index_of(epsilon)] if MEASURES[measure].axis == "epsilon" else None

    def final(self, policy: PolicyResult, measure: str, epsilon: float | None = None) -> Estimate:
        """One number of a policy, with its interval. ε is as for `index_of`, where the measure has one."""
        index = self._index(policy, measure, epsilon)
        found: Estimate = getattr(policy, measure)
        return found[index]

    def quantiles(
        self,
        levels: ArrayLike,
        measure: str = "regret",
        policy: int | str | None = None,
        *,
        epsilon: float | None = None,
    ) -> Matrix:
        """Weighted quantiles of the runs' own curves, by level and then by recorded time. It needs `paths=True`."""
        found = self._one(policy)
        index = self._index(found, measure, epsilon)
        if found.runs is None or measure not in found.runs.paths:
            raise InputError("quantiles over time need each run's own curve; simulate with `paths=True`.")
        paths = found.runs.paths[measure][:, : len(found.curves.times)][..., *index]
        return weighted_quantiles(paths, found.runs.weight, levels)

    def _index(self, policy: PolicyResult, measure: str, epsilon: float | None) -> Any:
        """What picks one number out of the measure's values at a time."""
        policy.curve(measure)
        axis = MEASURES[measure].axis
        require(axis != "arm", f"{measure} has a number for each arm; read it from `to_pandas()`.")
        if axis is None:
            return ()
        self.counted_one(policy)
        return (self.index_of(epsilon),)

    def _one(self, policy: int | str | PolicyResult | None) -> PolicyResult:
        """The policy that a user named, which they need not if there is only one."""
        if policy is None and len(self) > 1:
            raise InputError(f"there are several policies; name one of {', '.join(each.policy for each in self)}.")
        return self[policy or 0]

    def counted_one(self, policy: int | str | PolicyResult | None) -> PolicyResult:
        """Likewise, refusing one whose bad rounds were not counted."""
        found = self._one(policy)
        require(self.epsilons, "this result measured regret only; simulate again with at least one ε.")
        require(
            found.epsilons, f"{found.policy} can only draw an arm, so it has regret only; simulate it with `epsilons=`."
        )
        return found

    @cached_property
    def bandit(self) -> Bandit | Varying:
        """The bandit that was played, to simulate again or to find bounds for."""
        require(not self.is_random, "each run drew its own bandit; their means are in runs.means.")
        return bandit_from_dict(self.source) if isinstance(self.source, dict) else self.source

    def to_dict(self, *, curves: bool = False) -> dict[str, Any]:
        """The findings as strict JSON values, with the curves if asked."""
        return {
            "arms": [{"name": name, "mean": mean} for name, mean in zip(self.arms, self.means, strict=True)],
            "horizon": self.options["horizon"],
            "regret_horizon": self.regret_horizon,
            "seed": self.seed,
            "version": self.version,
            "results": [self._policy_dict(result, curves) for result in self],
        }

    def _policy_dict(self, result: PolicyResult, curves: bool) -> dict[str, Any]:
        found: dict[str, Any] = {"policy": result.policy}
        found |= {"dropped_mass": result.dropped_mass} if result.runs is None else {"runs": len(result.runs)}
        found |= {"strided": result.strided, "sampled": result.sampled, "ignores_context": result.ignores_context}
        for name in result.curves.measures():
            found[name], axis = getattr(result, name).to_dict(), MEASURES[name].axis
            if axis:
                entries = zip(self.arms if axis == "arm" else result.epsilons, *found[name].values(), strict=True)
                found[name] = [dict(zip((axis, *STATISTICS), entry, strict=True)) for entry in entries]
        found["sample_complexity"] = [count.to_dict() for count in self.counts(result)]
        if self.varying:
            found["regret_against_fixed"] = self.regret_against_fixed(result).to_dict()
        if curves:
            estimates = {name: curve.to_dict() for name, curve in result.curves.measures().items()}
            found["curves"] = {"times": result.curves.times.tolist(), **estimates}
        return found
