"""Importance sampling: some runs start with misleading rewards, and are weighted to match.

Rare runs in which a worse arm looks the best carry much of the mean, and no interval can measure runs that were never
seen. So every second run draws the first n rewards of some arms from exponentially tilted laws, and every run is
weighted by its likelihood ratio against the mixture of all such starts. docs/measure.md says which starts there are.
"""

import math

import numpy as np

from acebandits.bandits.sampler import Sampler
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import padded, sum_of, zeros
from acebandits.jit.structs import Link, Struct
from acebandits.maths.random import subkey, uniform_at
from acebandits.maths.threshold import exceeds

NO_START = -1
# A start's surprise is n·KL(tilted laws, true laws), so it happens by chance with a probability near exp(-surprise).
_STARVING_SURPRISES = (1.0, 3.0, 9.0)
_MOST_STARVING_TILTS = 64
_MOST_LEADERS = 16  # An overtaking start lowers at most this many arms.
_MOST_SWEEPS = 64


@inlined
def starts_tilted(run: int) -> bool:
    return run % 2 == 1


class ImportanceSampler(Struct):
    """The starts that suit a bandit. A start is a length and a range of tilts, each of which is for one arm.

    In a *starving* start the best arm's rewards are low. In an *overtaking* start a rival's are high and those of the
    arms above it are low, so that their means meet: the likeliest way for that rival to be taken for the best.
    """

    sampler: Sampler
    horizon: float
    commits: bool  # Whether the policy decides once and for all, after `lengths[0]` rewards of each arm.
    lengths: Ints  # Those that a start may have, rising.
    most_rivals: int
    planner: Link

    ranking: Ints  # The arms with the highest means, best first.
    unranked: Floats
    rates: Floats  # By rank: the surprise, for each reward, of overtaking.
    thetas: Floats  # By rank: the tilts being solved for.
    tilt_edges: Ints  # By rank: where the rival's tilts begin and end.

    # Tilt i multiplies the density of arm `arms[i]` by exp(θx − ψ), where ψ is `log_norms[i]`.
    tilt_count: int
    arms: Ints
    tilts: Floats
    log_norms: Floats

    # Start i lasts `lengths[length_indices[i]]` rewards, and has the tilts from `firsts[i]` up to `ends[i]`.
    count: int
    length_indices: Ints
    firsts: Ints
    ends: Ints
    probabilities: Floats
    log_ratios: Floats
    watched: Ints  # By arm: how many of its rewards some start tilts.

    def __init__(self, sampler: Sampler, horizon: float, commitment: int = 0, *, replanned: bool = False) -> None:
        """A `horizon` of 0 gives no starts. A plan that is made again for each run is kept small, to be quick."""
        arm_count = sampler.arm_count
        if commitment:
            lengths, rivals = np.array([commitment]), 16 if replanned else 1024
        else:
            lengths = np.unique(np.rint(2 ** (np.arange(0, 9, 1) if replanned else np.arange(0, 40, 0.25))))
            rivals = 2 if replanned else 16
        lengths = lengths[lengths <= horizon].astype(np.int64)
        ranks = min(rivals + _MOST_LEADERS, arm_count)
        tilts = _MOST_STARVING_TILTS + ranks * (_MOST_LEADERS + 1)
        starts = _MOST_STARVING_TILTS * len(_STARVING_SURPRISES) + ranks * len(lengths)
        whole = {"ranking": ranks, "tilt_edges": ranks + 1, "arms": tilts, "watched": arm_count}
        whole |= dict.fromkeys(("length_indices", "firsts", "ends"), starts)
        real = {"unranked": arm_count, "rates": ranks, "thetas": ranks, "tilts": tilts, "log_norms": tilts}
        real |= dict.fromkeys(("probabilities", "log_ratios"), starts)
        super().__init__(sampler=sampler, horizon=horizon, commits=commitment > 0, lengths=lengths, most_rivals=rivals)
        self.assign(**{name: np.zeros(size, dtype=np.int64) for name, size in whole.items()})
        self.assign(**{name: padded(size) for name, size in real.items()})
        self.planner = self.own_link("plan")
        self.call("plan")

    def plan(self) -> None:
        """List the starts for the sampler's present distributions."""
        self.count = self.tilt_count = 0
        if len(self.lengths) == 0:
            return
        for arm in range(len(self.watched)):
            self.watched[arm], self.unranked[arm] = 0, self.sampler.means[arm]
        first_rival, end = self._rank()
        for rank in range(first_rival, end):
            self.tilt_edges[rank] = self.tilt_count
            self.rates[rank] = self._add_overtaking_tilts(rank)
            self.tilt_edges[rank + 1] = self.tilt_count
        for rank in range(first_rival, end):
            # Rivals share the runs by how many are as likely to overtake, so that a crowd cannot hide a close one.
            as_likely = 0
            for other in range(first_rival, end):
                as_likely += self.rates[other] <= 1.1 * self.rates[rank]
            self._add_overtaking_starts(rank, 1 / as_likely)
        overtaking = self.count
        if first_rival < end and not self.commits:
            self._add_starving_starts(10 / self.rates[first_rival])
        # Each kind gets half of the tilted runs, or all of them if there is none of the other.
        kinds = (overtaking > 0) + (self.count > overtaking)
        for shares in (self.probabilities[:overtaking], self.probabilities[overtaking : self.count]):
            whole = kinds * rows.total(shares)
            for start in range(len(shares)):
                shares[start] /= whole

    def _rank(self) -> tuple[int, int]:
        """Fill `ranking`, and give the range of ranks that holds rivals: arms that are worse than the best."""
        means, first_rival = self.sampler.means, 0
        for rank in range(len(self.ranking)):
            arm = self.ranking[rank] = rows.find_largest(self.unranked)[0]
            rows.put(self.unranked, arm, -math.inf)
            first_rival += not exceeds(means[self.ranking[0]] - means[arm], 0.0)
            if rank + 1 - first_rival == self.most_rivals:
                return first_rival, rank + 1
        return first_rival, len(self.ranking)

    def _add_overtaking_tilts(self, rank: int) -> float:
        """Find the tilts under which this rival's mean meets those above it, and give their surprise for each reward.

        That is the greatest −Σψ(θ) over tilts that add up to 0, with the leaders' at most 0 (Cramér's theorem).
        Each sweep takes a damped Newton step in each leader's θ. A rough answer costs only efficiency.
        """
        sampler, rival, thetas = self.sampler, self.ranking[rank], self.thetas
        leaders = min(rank, _MOST_LEADERS)
        rows.fill(thetas[:leaders], 0.0)
        lift, raised, rate = 0.0, sampler.tilted_moments(rival, 0.0), 0.0
        for _ in range(_MOST_SWEEPS):
            gain = 0.0
            for leader in range(leaders):
                arm = self.ranking[leader]
                lowered = sampler.tilted_moments(arm, thetas[leader])
                lead, variance = lowered.mean - raised.mean, lowered.variance + raised.variance
                if variance > 0 and (lead > 0 or thetas[leader] < 0):
                    width = max(sampler.width(arm), sampler.width(rival), 1e-9)
                    step = math.copysign(math.log1p(width * abs(lead) / variance) / width, lead)
                    highest = min(sampler.STEEPEST / width, sampler.highest_tilt(rival))
                    step = min(max(step, thetas[leader]), highest - lift)
                    thetas[leader], lift, gain = thetas[leader] - step, lift + step, gain + abs(step * lead)
                    raised = sampler.tilted_moments(rival, lift)
            rate += gain
            if gain <= 0.01 * rate:
                break
        rate = -self._add_tilt(rival, lift)
        for leader in range(leaders):
            rate -= self._add_tilt(self.ranking[leader], thetas[leader])
        return max(rate, 1e-30)

    def _add_overtaking_starts(self, rank: int, share: float) -> None:
        for index in range(len(self.lengths)):
            length = self.lengths[index]
            surprise = length * self.rates[rank]
            # A failure costs at most the horizon, so past this surprise it adds less than `length` rounds to a mean.
            negligible = math.log(self.horizon / length) if surprise >= 3 or self.commits else 0.0
            if surprise > negligible + (12 if self.commits else 3) or length * len(self.watched) > self.horizon:
                return
            if surprise >= 3 or self.commits:
                self._add_start(index, self.tilt_edges[rank], self.tilt_edges[rank + 1], share)

    def _add_starving_starts(self, longest: float) -> None:
        """Ever gentler tilts of the best arm, each for the lengths that make it about as surprising as we want."""
        sampler, best = self.sampler, self.ranking[0]
        if not sampler.tilted_moments(best, 0.0).variance > 0:
            return
        theta = -min(4 / math.sqrt(sampler.variances[best]), sampler.STEEPEST / max(sampler.width(best), 1e-9))
        longest, last_rate = min(max(longest, 1.0), self.lengths[-1]), math.inf
        for _ in range(_MOST_STARVING_TILTS):
            lowered = sampler.tilted_moments(best, theta)
            rate = theta * lowered.mean - lowered.log_norm
            if rate * longest < 0.5:
                return
            if rate < last_rate / 1.5:  # Steep tilts of a bounded law are all much the same.
                last_rate, index = rate, 0
                self._add_tilt(best, theta)
                for surprise in _STARVING_SURPRISES:
                    while index + 1 < len(self.lengths) and self.lengths[index + 1] * rate <= 1.2 * surprise:
                        index += 1
                    if surprise / 2 <= self.lengths[index] * rate <= 2 * surprise and self.lengths[index] <= longest:
                        self._add_start(index, self.tilt_count - 1, self.tilt_count, 1.0)
            theta /= math.sqrt(2)

    def _add_tilt(self, arm: int, theta: float) -> float:
        """Gives ψ. A tilt that changes nothing is not kept."""
        log_norm = self.sampler.tilted_moments(arm, theta).log_norm
        if theta != 0 and self.sampler.can_tilt[arm] and self.sampler.variances[arm] > 0:
            place = self.tilt_count
            self.arms[place], self.tilts[place], self.log_norms[place] = arm, theta, log_norm
            self.tilt_count += 1
        return log_norm

    def _add_start(self, length_index: int, first: int, end: int, share: float) -> None:
        if first == end:
            return
        start = self.count
        self.firsts[start], self.ends[start] = first, end
        self.length_indices[start], self.probabilities[start] = length_index, share
        self.count += 1
        for arm in self.arms[first:end]:
            self.watched[arm] = max(self.watched[arm], self.lengths[length_index])

    def choose(self, key: int, tilting: bool) -> int:
        """The start of the run whose rewards have this key."""
        if not tilting or self.count == 0:
            return NO_START
        return rows.locate(self.probabilities[: self.count], uniform_at(subkey(key, -2), 0))

    def weight(self, made: Ints, sums_at: Matrix) -> float:
        """A run's true likelihood over its likelihood when half the runs get a tilted start. It is at most 2.

        `made` is how many rewards each arm has had. `sums_at` has their sums at each length that the arm reached,
        and its sum so far in the last column.
        """
        if self.count == 0:
            return 1.0
        for start in range(self.count):
            index, log_ratio = self.length_indices[start], 0.0
            for tilt in range(self.firsts[start], self.ends[start]):
                arm, length = self.arms[tilt], self.lengths[index]
                total = sums_at[arm, index if made[arm] >= length else -1]
                log_ratio += self.tilts[tilt] * total - self.log_norms[tilt] * min(made[arm], length)
            self.log_ratios[start] = min(max(log_ratio, -600.0), 600.0)
        mixture = zeros()
        for start in blocks(self.count):
            ratios = math.exp(rows.block(self.log_ratios[: self.count], start, 0.0))
            mixture += rows.block(self.probabilities[: self.count], start, 0.0) * ratios
        return 2 / (1 + sum_of(mixture))
