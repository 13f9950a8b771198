"""What a policy plays against in a simulation: rewards to draw, and a tally of its bad rounds."""

import numpy as np

from acebandits.bandits.environment import Environment
from acebandits.bandits.reward_stream import Box, RewardStream
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.lanes import load, padded, store, where
from acebandits.jit.structs import Struct
from acebandits.maths.random import Stream, subkey
from acebandits.maths.threshold import exceeds
from acebandits.policies.history import History

# Leaps earn credit for the rounds that they cover, and pay for each attempt. Out of credit, a run steps, and a
# step earns this much: so attempts that keep failing cost about 3% of the stepping time.
CREDIT_PER_STEP = 1 / 32
MOST_CREDIT = 256.0


@compiled
def reward_key(key: int, number: int) -> int:
    """The key of the rewards of run `number`."""
    return subkey(subkey(key, number), 1)


class Run(Struct):
    """Gaps, means and ε are on the [0, 1] scale. Work and credit are counted in steps."""

    seen: History
    environment: Environment
    rewards: RewardStream
    rng: Stream
    round: int  # The rounds played so far.
    gaps: Floats
    epsilons: Floats  # In rising order.
    bad_rounds: Floats  # The tally: N_ε so far, for each ε.
    gap_total: float
    gap_peak: float
    # Where gaps vary, an arm's pulls do not tell what it cost, so each is counted as it is made.
    varies: bool
    regret: float
    bad_pulls: Floats  # By ε.
    best_pulls: float
    probing: bool  # Whether the engine samples the policy gap, so that the policy need not report it.
    probabilities: Floats  # Room for π_t.
    shares: Floats  # Room for the pulls of each arm in a span.
    propensity: float  # The probability of the arm last picked, where that is known.
    swing_rounds: float  # For strides: the time in which π_t swings between arms and back, if it keeps doing so.
    span: float  # How far the next leap will try to go.
    credit: float
    work: float
    probe_work: float  # The part of `work` that went on probes, which no way of playing the rounds can save.
    stop: Ints  # Another thread sets its one entry to end the work.

    def __init__(self, seen: History, environment: Environment, epsilons: Floats) -> None:
        super().__init__(
            seen=seen, environment=environment, rewards=environment.rewards, gaps=environment.gaps, rng=Stream()
        )
        self.stop = np.zeros(1, dtype=np.int64)
        self.assign(probabilities=padded(seen.arm_count), shares=padded(seen.arm_count))
        self.assign(epsilons=padded(len(epsilons), epsilons), bad_rounds=padded(len(epsilons)))
        self.assign(varies=environment.varies, bad_pulls=padded(len(epsilons)))

    def restart(self, key: int) -> None:
        self.seen.clear()
        self.rng.restart(key)
        rows.fill(self.bad_rounds, 0.0)
        rows.fill(self.bad_pulls, 0.0)
        self.round, self.probe_work = 0, 0.0
        self.gap_total = self.gap_peak = self.span = self.credit = self.work = self.regret = self.best_pulls = 0.0

    @inlined
    def tally(self, gap: float, rounds: float) -> None:
        """Count rounds that have this policy gap."""
        self.gap_total += gap * rounds
        self.gap_peak = max(self.gap_peak, gap)
        self._count_if_bad(self.bad_rounds, gap, rounds)

    @inlined
    def charge(self, arm: int, pulls: float) -> None:
        """Count pulls of an arm at the gap that it has now."""
        gap = self.gaps[arm]
        self.regret += gap * pulls
        self.best_pulls += where(exceeds(gap, 0.0), 0.0, pulls)
        self._count_if_bad(self.bad_pulls, gap, pulls)

    @inlined
    def _count_if_bad(self, counts: Floats, gap: float, amount: float) -> None:
        for start in blocks(len(self.epsilons)):
            store(counts, start, load(counts, start) + where(exceeds(gap, load(self.epsilons, start)), amount, 0.0))

    @inlined
    def report(self, gap: float, exploration: float, rounds: float) -> None:
        """The policy spent rounds on a uniform arm with probability `exploration`, and otherwise at `gap`."""
        if not self.probing:
            self.tally(gap + exploration * (self.environment.mean_gap - gap), rounds)

    @inlined
    def explores(self, share: float) -> bool:
        return share > 0 and self.rng.uniform() < share

    @inlined
    def all_work(self) -> float:
        """With that of drawing the rewards."""
        return self.work + self.rewards.work

    @inlined
    def earn(self, credit: float) -> None:
        self.credit = min(self.credit + credit, MOST_CREDIT)

    @inlined
    def spend(self, steps: float) -> None:
        self.work += steps
        self.credit -= steps

    @inlined
    def box(self, arm: int, span: float) -> Box:
        return self.rewards.box(arm, self.seen.pulls[arm], self.seen.sums[arm], span)

    def allocate(self, rounds: int) -> None:
        """Report rounds that all follow `probabilities`, and draw each arm's share of them."""
        self.report(rows.dot(self.probabilities, self.gaps), 0.0, float(rounds))
        if rounds == 1 and self.varies:  # Binomial draws in every round would take most of the time.
            rows.fill(self.shares, 0.0)
            rows.put(self.shares, rows.locate(self.probabilities, self.rng.uniform()), 1.0)
        else:
            self.share_out(float(rounds), self.probabilities)

    def share_out(self, rounds: float, weights: Floats) -> None:
        """Set `shares` to a multinomial draw."""
        rest = 0.0
        for arm in range(len(weights) - 1, -1, -1):
            rest += weights[arm]
            self.shares[arm] = weights[arm] / rest if weights[arm] > 0 else 0.0
        for arm in range(len(weights)):
            self.shares[arm] = self.rng.binomial(rounds, self.shares[arm])
            rounds -= self.shares[arm]
