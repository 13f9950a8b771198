"""What the tests of agents and experiments share."""

import math
import os
import random
from uuid import uuid4

import pytest
import sqlalchemy as sa

from acebandits.jit.arrays import Floats
from acebandits.policies.policy import Policy
from acebandits.policies.settings import scratch, state

ARMS = ["a", "b", "c"]


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Where a new experiment can go: a file, or a schema of its own on the server that .ci/with-postgresql runs."""
    if request.param == "sqlite":
        yield str(tmp_path / "shop #1?.db")
        return
    if not (server := os.environ.get("ACEBANDITS_POSTGRESQL")):
        pytest.skip("ACEBANDITS_POSTGRESQL is not set")
    import psycopg

    name = f"test_{uuid4().hex}"
    url = sa.make_url(server).update_query_dict({"options": f"-csearch_path={name}", "application_name": name})
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        yield url.render_as_string(hide_password=False)
        connection.execute(f"DROP SCHEMA {name} CASCADE")


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


class Fading(Policy):
    """A user's policy, with state of each kind and a `review` that must not run twice."""

    keep: float = 0.9
    most: float = math.inf
    scores: Floats = state()
    floors: Floats = scratch()
    worst: float = state(-math.inf)
    reviews: int = state()

    def start(self, seen):
        self.floors[:] = 1.0

    def distribution(self, seen, out):
        for arm in range(seen.arm_count):
            out[arm] = self.floors[arm] + min(self.scores[arm], self.most)

    def update(self, seen, arm, pulls, total, chance):
        self.scores[arm] += total / chance

    def review(self, seen):
        self.reviews += 1
        for arm in range(seen.arm_count):
            self.scores[arm] *= self.keep


def run_sql(shop, text):
    with shop._database.transaction(write=True) as connection:
        return connection.execute(text)


def heard(live):
    """All that the policy has learned."""
    return live._run(lambda core: core.to_dict())["heard"]


def traffic(live, steps, clock=None, waiting=None):
    """Numbered steps of all that can happen, with rewards that are late, shuffled or lost. Gives the choices."""
    waiting, made = [] if waiting is None else waiting, []
    for step in steps:
        luck = random.Random(step)
        if clock:
            clock.now += 1
        if step == 20:
            live.add_arm("d")
        if step in (30, 70):
            live.change_arms(**{"retire" if step == 30 else "add": ["b"]})
        unit = f"visitor {luck.randrange(20)}" if step % 3 == 0 else None
        decision = live.choose(unit=unit, available=["a", "b", "c"] if step % 7 == 0 else None)
        made.append((decision.arm, decision.probabilities, decision.is_stand_in))
        waiting.append(decision.id)
        if luck.random() < 0.8:
            number = waiting.pop(luck.randrange(len(waiting)))
            reward = random.Random(number.partition("-")[2]).choice([0, 0, 0.5, 1])
            live.observe(number, reward, skip_late=True)
        if step % 9 == 0:
            live.update()
    return made
