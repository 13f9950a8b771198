"""The largest jobs we take. Past these, a job is refused before it fills memory."""

import math
from typing import Any

from acebandits.errors import finite_number, require, whole_number

MAX_ARMS = 100_000
MAX_HORIZON = 10**12
MAX_RUNS = 100_000_000
MAX_POISSON_MEAN = 1_000_000
MAX_REWARD_VALUES = 20_000_000  # Over the tables from which discrete, Poisson and SciPy arms draw.
MAX_PHASES = 1_000_000
MAX_EPSILONS = 1_000
MAX_TIMES = 1_000_000
MAX_POLICIES = 10_000
MAX_BANDITS = 100_000  # In a study, or points in a sweep, times the policies. Each keeps its findings in memory.
MAX_TABLE_ENTRIES = 50_000_000  # Of rewards to replay, of contexts, or of a user's policy's state.
# Variances square a reward, summed over a run and divided by the range. Within these, that stays a finite double.
MAX_REWARD = 1e100
MIN_REWARD_RANGE = 1e-100
MAX_RESULT_BYTES = 8 * 10**9
MAX_THREADS_BYTES = 4 * 10**9  # Of a simulation's state, over its threads. Past this, it uses fewer of them.
MAX_STATE_BYTES = 2 * 10**9  # Of an exact recursion's states, or of the probabilities of a batch of live decisions.
MAX_REWARDS_IN_FLIGHT = 10_000_000
MAX_WINDOW = 10_000_000
MAX_ARM_FEATURES = 1_000
MAX_FEATURE = 1e6  # Beyond this, a ridge of 1 is lost in the rounding of the features' products.
MAX_SIMULATED_FEATURE_STATE = 50_000_000  # Arms × features² of a contextual bandit. Each thread keeps so many numbers.
MAX_FILE_BYTES = 4 * 10**9
MAX_FILE_ROWS = 100_000_000
MAX_ROW_CHARACTERS = 50_000_000
MAX_WORKBOOK_BYTES = 100 * 10**6
# Evidence on pairs of arms grows with the square of their number. Past this, comparisons assume steady rates.
MAX_PAIRED_ARMS = 200
MAX_COMPARED_ARMS = 3_000
# Tracking keeps several matrices of arms by arms, which a stored experiment writes at every step.
MAX_TRACKED_ARMS = 50
# Each arm of a live experiment keeps a matrix of its features, where a category counts as one.
MAX_FEATURES = 200
MAX_FEATURE_STATE = 10**6  # Arms × features².
MAX_SEGMENTS = 200
MAX_DECISIONS_AT_ONCE = 1_000_000
MAX_VALUE_CHARACTERS = 10_000
MAX_REQUEST_BYTES = 1_000_000
MAX_REQUEST_BATCH = 1_000
# A plan compares every pair of arms on every day of every run.
MAX_PLANNED_ARMS = 50
MAX_PLANNED_DAYS = 730
MAX_PLANNED_STEPS = 10**10  # Visitors over all runs, for a policy that learns from one at a time.
MAX_PLANNED_RUNS = 100_000


def checked_reward(value: Any, what: str) -> float:
    number = finite_number(value, what)
    require(abs(number) <= MAX_REWARD, f"{what} is {number:g}, and the limit is ±{MAX_REWARD:g}; use larger units.")
    return number


def checked_horizon(horizon: Any) -> float:
    if str(horizon).lower() in ("inf", "infinity"):
        return math.inf
    return whole_number(horizon, "the horizon (or inf)", 1, MAX_HORIZON)
