"""Putting a job's engine together, from the model, environment and accelerators that the job calls for."""

import math

import numpy as np

from acebandits.bandits.environment import Environment
from acebandits.bandits.reward_stream import RewardStream
from acebandits.inference.sequential import SequentialTest
from acebandits.jit.structs import Struct
from acebandits.limits import MAX_HORIZON
from acebandits.maths.random import seed_key
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for, shows_totals
from acebandits.policies.models.shared_linear import SharedLinearModel
from acebandits.policies.recommendation import Recommender
from acebandits.simulation.certainty import Certainty
from acebandits.simulation.contexts import ContextProbe
from acebandits.simulation.engine import Engine
from acebandits.simulation.fast.logged_pack import ChangingPackStepper, LoggedPackStepper
from acebandits.simulation.fast.pack import Pack
from acebandits.simulation.fast.selection import stepper_class, striding
from acebandits.simulation.fast.striding import LateStrider, Strider
from acebandits.simulation.feedback import LateFeedback
from acebandits.simulation.job import Job
from acebandits.simulation.joint_draws import JointDrawStepper
from acebandits.simulation.recorder import STRETCHES, STRETCHES_FOR_REDRAWS, Columns
from acebandits.simulation.redrawing import ContextRedrawer, Redrawer
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper
from acebandits.theory.stopping.base import StoppingBound


def new_engine(job: Job) -> Engine:
    bandit, options = job.bandit, job.options
    run = Run(History(len(bandit), bandit.scale), _environment(job), np.sort(job.epsilons) / bandit.scale)
    stepper, run.probing = _stepper(job, run), job.probing
    model = stepper.model
    engine = Engine(
        stepper,
        run=run,
        key=seed_key(options.seed),
        times=job.times,
        columns=Columns(job.columns),
        paths=options.paths,
        recommender=Recommender(job.policy, model, len(bandit)),
        # A pack shows the rule's totals ready-made, and the model must not work them out again.
        prepare=model.link("prepare_rule" if job.packs else "prepare"),
        regret_horizon=options.regret_horizon,
    )
    _set_movement(engine, job, stepper, run)
    if job.probes or options.paths:
        _set_probes(engine, job, stepper, run)
    if job.watches:
        _set_certainty(engine, job, stepper)
    if options.horizon == math.inf:
        _set_stopping(engine, job, stepper, run)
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


def _environment(job: Job) -> Environment:
    if job.varying:
        return job.varying.environment()
    bandit, at_stake = job.bandit, min(job.options.horizon, MAX_HORIZON) if job.options.stress else 0
    rewards = RewardStream(bandit, at_stake, job.commitment, redrawn=job.random is not None)
    if job.approximates:
        rewards.allow_normal_sums()
    return Environment(rewards, bandit.gaps / bandit.scale)


def _set_movement(engine: Engine, job: Job, stepper: Stepper, run: Run) -> None:
    """How it gets through rounds: by steps, and by strides, leaps or packs."""
    options, arm_count = job.options, len(job.bandit)
    engine.longest_steps = 2**20 // max(arm_count, 64)
    feedback = LateFeedback(stepper, job.policy, options, one_by_one=job.one_by_one) if options.lagging else None
    engine.steps = (feedback or stepper).link("steps")
    if job.strides:
        parts = stepper, job.policy, job.strides, run
        engine.assign(striding=True, strider=LateStrider(*parts, feedback) if feedback else Strider(*parts))
        # So that the next stride need not wait long.
        engine.longest_steps = min(engine.longest_steps, 256 if job.one_by_one else 16)
    if not job.one_by_one:
        engine.longest_steps *= options.batch
    if job.leaps:
        engine.assign(leaping=True, leaps=stepper.link("leaps"))
    if job.packs:
        pack = Pack(run, job.bandit, options.horizon)
        if job.leaps:
            pack.play = job.packs.stepper(stepper.model, pack.longest).link("play")
            pack.assign(shortest=job.packs.shortest, contested=job.packs.contested * arm_count)
            pack.longest = min(pack.longest, job.rounds_worth_packing)
        else:
            kind = ChangingPackStepper if job.varying else LoggedPackStepper
            logged = kind(job.packs.stepper, job.policy, stepper.model, pack, options)
            pack.assign(logged=True, play=logged.link("play"), show_more=logged.link("show"))
            pack.shortest = pack.longest = int(options.horizon)
        engine.assign(packing=True, pack=pack)


def _set_probes(engine: Engine, job: Job, stepper: Stepper, run: Run) -> None:
    policy, bandit, knows = job.policy, job.bandit, job.policy.knows_probabilities()
    prober: Struct = stepper
    if job.contextual:
        prober = (ContextProbe if knows else ContextRedrawer)(stepper, run, job.contextual.largest_gap)
    elif not knows:
        prober = Redrawer(stepper, run)
    engine.assign(probe=prober.link("probe"), probes=job.probes, sampled=job.sampled)
    engine.assign(stretches=STRETCHES if knows else STRETCHES_FOR_REDRAWS, every_round=job.options.every_round)
    # Runs on a few Bernoulli arms pass through the same early states, so the gaps probed there are remembered.
    has_few_states = job.is_fixed and bandit.is_bernoulli and len(bandit) <= 6 and not job.linear
    depends_on_totals = shows_totals(policy) and policy.holds_through_a_batch() and not policy.has_memory()
    if job.probes and has_few_states and depends_on_totals:
        size = 2 ** min(max(job.options.runs.bit_length() + 5, 12), 21)
        engine.assign(memo_keys=np.zeros(size, dtype=np.int64), memo_gaps=np.zeros(size))


def _set_certainty(engine: Engine, job: Job, stepper: Stepper) -> None:
    test = SequentialTest(len(job.bandit), (job.options.certain_within or 0.0) / job.bandit.scale)
    found = striding(job.policy) if job.approximates and not job.policy.has_memory() else None
    certainty = Certainty(stepper, test, strides=bool(found and not found.abrupt))
    engine.assign(watching=True, certainty=certainty, watch=certainty.link("play"))


def _set_stopping(engine: Engine, job: Job, stepper: Stepper, run: Run) -> None:
    """When a run with no horizon ends."""
    verdicts = [found.verdict for found in job.finiteness]
    bound = next((found.bound for found in job.finiteness if found.bound), StoppingBound)
    engine.assign(
        budget=job.options.budget,
        tolerance=job.options.tolerance,
        first_open=verdicts.count("infinite"),
        last_open=len(verdicts) - verdicts.count("zero"),
        remaining=bound(stepper.model.rule_state, run.seen, job.bandit).link("remaining"),
    )
