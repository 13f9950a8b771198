"""Putting a job's engine together, from the model, environment and accelerators that the job calls for."""

import math
from typing import Any

import numpy as np

from acebandits.bandits.environment import Environment
from acebandits.bandits.reward_stream import RewardStream
from acebandits.inference.sequential import SequentialTest
from acebandits.jit.structs import Struct
from acebandits.limits import MAX_HORIZON
from acebandits.maths.random import seed_key
from acebandits.policies.fields import Snapshot
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.selection import model_for, shows_totals
from acebandits.policies.models.shared_linear import SharedLinearModel
from acebandits.policies.recommendation import Recommender
from acebandits.simulation.certainty import Certainty
from acebandits.simulation.contexts import ContextProbe
from acebandits.simulation.engine import Engine
from acebandits.simulation.fast.pack import Pack
from acebandits.simulation.fast.selection import stepper_class, striding
from acebandits.simulation.fast.striding import LateStrider, Strider
from acebandits.simulation.fast.ucb1_pack import UCB1PackPlayer, is_plain_ucb1
from acebandits.simulation.fast.varying_pack import VaryingPackPlayer
from acebandits.simulation.feedback import LateFeedback
from acebandits.simulation.job import Job
from acebandits.simulation.joint_draws import JointDrawStepper
from acebandits.simulation.recorder import STRETCHES, STRETCHES_FOR_REDRAWS, Columns
from acebandits.simulation.redrawing import ContextRedrawer, Redrawer
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper


def new_engine(job: Job) -> Engine:
    bandit, policy, options = job.bandit, job.policy, job.options
    run = Run(History(len(bandit), bandit.scale), _environment(job), np.sort(job.epsilons) / bandit.scale)
    stepper, run.probing = _stepper(job, run), job.probing
    model = stepper.model
    # Runs on a few Bernoulli arms pass through the same early states, so the gaps probed there are remembered.
    repeats = job.probes and bandit.is_bernoulli and len(bandit) <= 6 and not policy.has_memory()
    repeats &= job.is_fixed and not job.linear and shows_totals(policy) and policy.holds_through_a_batch()
    memo = repeats * 2 ** min(max(options.runs.bit_length() + 5, 12), 21)
    engine = Engine(
        run=run,
        key=seed_key(options.seed),
        times=job.times,
        columns=Columns(job.columns),
        paths=options.paths,
        recommender=Recommender(policy, model, len(bandit)),
        # A pack shows the rule's totals ready-made, and the model must not work them out again.
        prepare=model.link("prepare_rule" if job.packs else "prepare"),
        fresh_rule=Snapshot(model.rule_state),
        fresh_model=Snapshot(model),
        probes=job.probes,
        sampled=job.sampled,
        stretches=STRETCHES if policy.knows_probabilities() else STRETCHES_FOR_REDRAWS,
        every_round=options.every_round,
        memo_keys=np.zeros(memo, dtype=np.int64),
        memo_gaps=np.zeros(memo),
        regret_horizon=options.regret_horizon,
        budget=math.inf,
        **_movement(job, stepper, run),
    )
    if job.probes or options.paths:
        engine.probe = _prober(job, stepper, run).link("probe")
    if job.watches:
        certainty = _certainty(job, stepper)
        engine.assign(watching=True, certainty=certainty, watch=certainty.link("play"))
    if job.varying:
        engine.restart_environment = run.environment.link("restart")
    if options.horizon == math.inf:
        engine.assign(**_stopping(job, model, run))
    engine.native("play")
    return engine


def _stepper(job: Job, run: Run) -> Stepper:
    if not job.linear:
        model = model_for(job.policy, len(job.bandit), run.rng)
        if job.contextual:
            run.environment.context = model.context
        return stepper_class(job.policy)(model, run.environment)
    shared = SharedLinearModel(job.policy, job.linear.features)
    if job.draws_jointly:
        return JointDrawStepper(shared, run)
    return stepper_class(job.policy)(shared, run.environment)


def _prober(job: Job, stepper: Stepper, run: Run) -> Struct:
    knows = job.policy.knows_probabilities()
    if job.contextual:
        return (ContextProbe if knows else ContextRedrawer)(stepper, run, job.contextual.largest_gap)
    return stepper if knows else Redrawer(stepper, run)


def _certainty(job: Job, stepper: Stepper) -> Certainty:
    test = SequentialTest(len(job.bandit), (job.options.certain_within or 0.0) / job.bandit.scale)
    found = striding(job.policy) if job.approximates and not job.policy.has_memory() else None
    return Certainty(stepper, test, strides=bool(found and not found.abrupt))


def _environment(job: Job) -> Environment:
    if job.varying:
        return job.varying.environment()
    bandit, at_stake = job.bandit, min(job.options.horizon, MAX_HORIZON) if job.options.stress else 0
    rewards = RewardStream(bandit, at_stake, job.commitment, redrawn=job.random is not None)
    if job.approximates:
        rewards.allow_normal_sums()
    return Environment(rewards, bandit.gaps / bandit.scale)


def _movement(job: Job, stepper: Stepper, run: Run) -> dict[str, Any]:
    """The engine's fields that say how it gets through rounds: by steps, and by strides, leaps or packs."""
    options, arm_count = job.options, len(job.bandit)
    steps = 2**20 // max(arm_count, 64)
    movement: dict[str, Any] = {}
    if job.strides:
        strider = (LateStrider if options.lagging else Strider)(stepper, job.policy, job.strides, run)
        movement.update(striding=True, strider=strider)
        steps = min(steps, 256 if job.one_by_one else 16)  # So that the next stride need not wait long.
    if options.lagging:
        feedback = LateFeedback(stepper, job.policy, options, one_by_one=job.one_by_one)
        if job.strides:
            movement["strider"].follow(feedback)
        batches = 1 if job.one_by_one else options.batch
        return movement | {"steps": feedback.link("steps"), "longest_steps": steps * batches}
    movement.update(steps=stepper.link("steps"), longest_steps=steps)
    if job.leaps:
        movement.update(leaping=True, leaps=stepper.link("leaps"))
    if job.packs:
        pack = Pack(run, job.bandit, options.horizon)
        if job.varying:
            player = VaryingPackPlayer(job.packs.player, job.policy, stepper.model, pack)
            pack.assign(play=player.link("play"), show_more=player.link("show"))
            pack.shortest = pack.longest = int(options.horizon)
        else:
            model, plain = stepper.model, pack.bernoulli and is_plain_ucb1(job.policy)
            pack.play = (UCB1PackPlayer(model, pack) if plain else job.packs.player(model)).link("play")
            pack.assign(shortest=job.packs.shortest, contested=job.packs.contested * arm_count)
        if job.strides and not job.strides.abrupt:  # A round in a pack costs about a quarter of a step.
            pack.longest = min(pack.longest, 4 * job.strides.first_round(arm_count))
        movement.update(packing=True, pack=pack)
    return movement


def _stopping(job: Job, model: Model, run: Run) -> dict[str, Any]:
    """The engine's fields that say when a run with no horizon ends."""
    verdicts = [found.verdict for found in job.finiteness]
    stopping = {
        "budget": job.options.budget,
        "tolerance": job.options.tolerance,
        "first_open": verdicts.count("infinite"),
        "last_open": len(verdicts) - verdicts.count("zero"),
    }
    bound = next((found.bound for found in job.finiteness if found.bound), None)
    if bound:
        return {
            **stopping,
            "bounded": True,
            "remaining": bound(model.rule_state, run.seen, job.bandit).link("remaining"),
        }
    return stopping
