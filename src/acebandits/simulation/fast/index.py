"""Quick play for index policies: skip the rounds in which the leader's score must stay above all others."""

import math

from acebandits.bandits.reward_stream import stray
from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import (
    LANES,
    Lanes,
    first_true,
    lane,
    lane_numbers,
    lanewise,
    load,
    running_sum,
    seldom,
    store,
    sum_of,
    where,
)
from acebandits.maths.threshold import snapped
from acebandits.policies.builtin.decaying_epsilon_greedy import DecayingEpsilonGreedy
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy, leaders, mark_leaders
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.leaping import Leaper
from acebandits.simulation.run import Run

# For shorter spans it is cheaper to look at the leader's next rewards themselves than to bound them by a box.
_SHORTEST_BOX = 512
_JUST_BELOW = 1 - 2.0**-52


class IndexLeaper(Leaper):
    rule: IndexPolicy
    favourite: int  # The likeliest leader of the next round. It affects only the speed.
    ceilings: Floats  # Each rival's highest score over a leap.

    @inlined
    def pick(self, run: Run) -> int:
        leader, ties = self._leaders(self.model.shown(run.seen))
        return self._pick_among(run, leader, ties)

    @inlined
    def redraw(self, run: Run, depth: float) -> float:
        leader, ties = self._leaders(self.model.shown(run.seen))
        return self.with_exploration(run, self._gap_among(run, leader, ties))

    @inlined
    def _leaders(self, seen: History) -> tuple[int, int]:
        """The first arm with the highest score, and how many have it."""
        self.rule.score_arms(seen)
        if rows.is_largest(self.rule.scores, self.favourite):  # This also proves that no score is NaN.
            return self.favourite, 1
        self.favourite, ties = leaders(self.rule.scores)
        return self.favourite, ties

    @inlined
    def _gap_among(self, run: Run, leader: int, ties: int) -> float:
        """The mean gap of the greedy choice. If that splits a tie, the tied arms are marked in `run.probabilities`."""
        if ties == 1 or not self.rule.splits_ties:
            return float(run.gaps[leader])
        mark_leaders(self.rule.scores, self.rule.splits_ties, run.probabilities)
        return rows.dot(run.probabilities, run.gaps) / ties

    @inlined
    def _pick_among(self, run: Run, leader: int, ties: int) -> int:
        share, gap = self.model.uniform_share(run.seen), self._gap_among(run, leader, ties)
        if ties > 1 and self.rule.splits_ties:
            leader = rows.locate(run.probabilities, run.rng.uniform() * ties)
        run.report(gap, share, 1.0)
        arm = run.rng.below(len(run.gaps)) if run.explores(share) else leader
        leads = self.rule.scores[arm] == self.rule.scores[leader] if self.rule.splits_ties else arm == leader
        run.propensity = share / len(run.gaps) + leads * (1 - share) / (ties if self.rule.splits_ties else 1)
        return arm

    @inlined
    def leap(self, run: Run, rounds: int) -> None:
        """Find how long the leader is sure to lead, and play that long."""
        leader, ties = self._leaders(run.seen)
        if (ties > 1 and self.rule.splits_ties) or run.seen.pulls[leader] == 0:
            run.spend(1.1)
            self.pull(run, self._pick_among(run, leader, ties), 1)
            return
        run.spend(1.8)
        span = int(min(max(run.span, LANES), rounds))
        ceiling = self._rivals_ceiling(run.seen, leader, run.seen.t + span)
        if span >= _SHORTEST_BOX and self._leap_by_box(run, leader, span, ceiling):
            run.span = max(run.span, 2.0 * span)
        elif span >= 4 * _SHORTEST_BOX or not self._leap_by_lookahead(run, leader, span, ceiling):
            run.span = span / 4
            self.favourite = rows.find_largest(self.ceilings)[0] if span < _SHORTEST_BOX else leader
        elif span < _SHORTEST_BOX:
            run.span = max(run.span, 2.0 * span)

    @inlined
    def _rivals_ceiling(self, seen: History, leader: int, t: float) -> float:
        """The highest score that any rival can have up to time t, if none of them is pulled."""
        for start in blocks(seen.arm_count):
            store(self.ceilings, start, self._as_rivals(self.rule.score_block(seen, start, t), start, leader))
        return rows.largest(self.ceilings)

    @inlined
    def _as_rivals(self, scores: Lanes, start: int, leader: int) -> Lanes:
        """What the leader must be strictly above, for a block of arms with these scores."""
        arms = lane_numbers() + start
        if not self.rule.splits_ties:  # The leader wins a tie with a later arm.
            scores = where(arms > leader, _just_below(scores), scores)
        return where(arms == leader, -math.inf, scores)

    def _leap_by_lookahead(self, run: Run, leader: int, span: int, ceiling: float) -> bool:
        """Score the leader after each of its next rewards, sixteen at once. False if it may have lost the lead."""
        seen, stream, share = run.seen, run.rewards, self.model.uniform_share(run.seen)
        now, start, sure = seen.t, run.round, True
        straying = share * (1 - 1 / seen.arm_count)  # Exploring the leader is just another pull of it.
        exploring_at = start + run.rng.failures(straying)
        while sure and run.round < start + span:
            if run.round == exploring_at:
                arm = run.rng.below(seen.arm_count - 1)
                arm += arm >= leader
                self.pull(run, arm, 1)
                ceiling = max(ceiling, self.rule.index(seen.mean(arm), seen.pulls[arm], now + span))
                if not self.rule.index(seen.mean(leader), seen.pulls[leader], now) > ceiling:
                    break
                exploring_at = run.round + run.rng.failures(straying)
                run.work += 0.5
                continue
            count = min(stream.ready(leader), int(min(exploring_at, start + span)) - run.round, LANES)
            rewards = stream.peek(leader)
            totals, pulls = running_sum(rewards), seen.pulls[leader] + 1 + lane_numbers()
            means = snapped((seen.sums[leader] + totals) / pulls)
            passed = first_true(lanewise(self.rule.index, count, means, pulls, now) <= ceiling)
            if seldom(passed < count):
                count, sure = passed + 1, False
            squares = sum_of(where(lane_numbers() < count, rewards * rewards, 0.0))
            self.model.observe(seen, leader, float(count), lane(totals, count - 1), squares, math.nan)
            stream.cursors[leader] += count
            run.round += count
            run.work += 0.25
        run.report(run.gaps[leader], share, float(run.round - start))
        return sure

    def _leap_by_box(self, run: Run, leader: int, span: int, ceiling: float) -> bool:
        """If the leader's worst corner beats every rival's best, draw the span's sums at once."""
        seen, share = run.seen, self.model.uniform_share(run.seen)
        run.spend(2.0)
        worst = self.rule.index(run.box(leader, float(span)).low, seen.pulls[leader] + span, seen.t)
        if not worst > ceiling:
            return False
        if share * span <= 4:  # The leader goes alone, up to the next exploration.
            greedy = int(min(run.rng.failures(share), span))
            run.report(run.gaps[leader], share, float(min(greedy + 1, span)))
            self.pull(run, leader, greedy)
            self.pull(run, run.rng.below(seen.arm_count), int(greedy < span))
            return True
        if not self._outlasts(run, leader, span, worst):
            return False
        explored = run.rng.binomial(float(span), share)
        rows.fill(run.probabilities, 1.0)
        run.share_out(explored, run.probabilities)
        run.shares[leader] += span - explored
        run.report(run.gaps[leader], share, float(span))
        self.pull_shares(run)
        return True

    def _outlasts(self, run: Run, leader: int, span: int, worst: float) -> bool:
        """Whether no rival can reach `worst`, even as it is explored."""
        seen = run.seen
        rate = self.model.uniform_share(seen) / seen.arm_count
        pulls = min(rate * span + stray(float(span), rate, 1.0, 1.0), span)
        run.spend(seen.arm_count / max(1, seen.arm_count // LANES))
        for start in blocks(seen.arm_count):
            count = min(seen.arm_count - start, LANES)
            for arm in range(start, start + count):
                if seen.pulls[arm] == 0:
                    return False
                run.probabilities[arm] = run.box(arm, pulls).high
            best = lanewise(
                self.rule.index, count, load(run.probabilities, start), load(seen.pulls, start), seen.t + span
            )
            if first_true(self._as_rivals(best, start, leader) >= worst) < count:
                return False
        return True


class DecayingLeaper(IndexLeaper):
    """For ε-greedy with a rate that falls in every round."""

    rule: DecayingEpsilonGreedy

    @classmethod
    def can_leap(cls, policy: Policy) -> bool:
        return super().can_leap(policy) and not policy.min_share and not policy.overrides

    def leap(self, run: Run, rounds: int) -> None:
        """While the leader's box is above every rival, propose explorations at the last rate, and thin them."""
        seen, span = run.seen, int(min(max(run.span, 16.0), rounds))
        run.spend(6.0)
        self.rule.score_arms(seen)
        leader = rows.find_largest(self.rule.scores)[0]
        worst = run.box(leader, float(span)).low if seen.pulls[leader] else -math.inf
        self.rule.scores[leader] = -math.inf
        if not worst > rows.largest(self.rule.scores):
            run.span = span / 4
            return
        run.span, end, owed = max(run.span, 2.0 * span), run.round + span, 0
        for _ in range(4096):
            rate = min(1.0, self.rule.uniform_rounds / (seen.t + owed))
            owed += int(min(run.rng.failures(rate), end - run.round - owed))
            if run.round + owed == end:
                break
            run.spend(2.0 / max(1, seen.arm_count // 16))
            explores = run.rng.uniform() * rate < self.rule.uniform_rounds / (seen.t + owed)
            arm = run.rng.below(seen.arm_count) if explores else leader
            if arm == leader:
                owed += 1
            else:
                self.pull(run, arm, 1)
                if seen.mean(arm) >= worst:
                    break
        self.pull(run, leader, owed)


@inlined
def _just_below(score: float) -> float:
    return min(score * where(score > 0, _JUST_BELOW, 1 / _JUST_BELOW) - 1e-300, 1e308)
