"""The compiled code between the engine, which checks nothing, and a user's methods, which may be wrong.

Each of these takes a hook's place, and reaches the user's method as `_own_<hook>`, which is one of the `calls`.
"""

from typing import Any

from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.policies.history import History


class Validated:
    """Used in place of the hook of the same name."""

    @inlined
    def start(self: Any, seen: History) -> None:
        # Exact recursion and live use restore a state and then start again, which must not wipe it.
        if not self._begun:
            self._seed()
            self._own_start(seen)
            self._begun = True
        self._inherited_start(seen)

    @inlined
    def refresh(self: Any, seen: History, arm: int) -> None:
        self._inherited_refresh(seen, arm)
        self._own_refresh(seen, arm)

    @inlined
    def review(self: Any, seen: History) -> None:
        self._inherited_review(seen)
        self._own_review(seen)
        if self._refreshes_all:  # What it has just learnt may enter every arm's formula.
            for arm in range(seen.arm_count):
                self.refresh(seen, arm)

    @inlined
    def distribution(self: Any, seen: History, out: Floats) -> None:
        for arm in range(len(out)):  # Not by blocks of lanes: the user may call this with an array of their own.
            out[arm] = 0.0
        self._own_distribution(seen, out)

    @inlined
    def choose(self: Any, seen: History) -> int:
        arm = self._own_choose(seen, self._generator)
        if not (0 <= arm < seen.arm_count and arm == int(arm)):
            raise FloatingPointError("it chose no arm; return a whole number from 0 to seen.arm_count - 1")
        return int(arm)

    @inlined
    def exploration(self: Any, seen: History) -> float:
        share = float(self._own_exploration(seen))
        if not 0 <= share <= 1:
            raise FloatingPointError("its exploration is not a probability; keep it from 0 to 1")
        return share

    @inlined
    def log_weight(self: Any, mean: float, best: float, pulls: float) -> Any:
        """With types, so that `check_policy` can call it."""
        return self._own_log_weight(mean, best, pulls)

    @inlined
    def margin(self: Any, seen: History, epoch: float) -> float:
        margin = float(self._own_margin(seen, epoch))
        if not margin >= 0:
            raise FloatingPointError("its margin is negative or NaN; keep it at 0 or more")
        return margin


@inlined
def normal_posterior(self: Any, pulls: float, total: float, squares: float) -> tuple[float, float]:
    mean, sd = self._own_posterior(pulls, total, squares)[:2]
    if not (abs(mean) < 1e150 and 1e-150 < sd < 1e150):
        raise FloatingPointError("its posterior needs a finite mean and a finite sd above 0, with no pulls too")
    return float(mean), float(sd)


@inlined
def beta_posterior(self: Any, pulls: float, total: float, squares: float) -> tuple[float, float]:
    alpha, beta = self._own_posterior(pulls, total, squares)[:2]
    if not (1e-6 <= alpha < 1e18 and 1e-6 <= beta < 1e18):
        raise FloatingPointError("its posterior needs two parameters from 1e-6 to 1e18, with no pulls too")
    return float(alpha), float(beta)


@inlined
def student_posterior(self: Any, pulls: float, total: float, squares: float) -> tuple[float, float, float]:
    centre, scale, freedom = self._own_posterior(pulls, total, squares)
    if not (abs(centre) < 1e150 and 1e-150 < scale < 1e150 and 1 <= freedom < 1e18):
        raise FloatingPointError("its posterior needs a finite centre, a scale above 0 and freedom of at least 1")
    return float(centre), float(scale), float(freedom)


POSTERIORS = {"Normals": normal_posterior, "Betas": beta_posterior, "Students": student_posterior}


def score_one_by_one(self: Any, seen: History) -> None:
    """Only arms that were pulled, in order: Python raises errors, and has effects, that lanes would hide."""
    for arm in range(seen.arm_count):
        pulls = seen.pulls[arm]
        self.scores[arm] = self.index(seen.mean(arm), pulls, seen.t) if pulls else self.unpulled_index


def no_distribution(self: Any, seen: History, out: Floats) -> None:
    raise FloatingPointError("it can only draw an arm, and this needs its probabilities; write distribution")
