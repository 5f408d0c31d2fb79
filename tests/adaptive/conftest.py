import pytest

import labelsim
from labelsim.scenarios.draws import Draws
from labelsim.sim.contest import play_contest
from labelsim.sim.routing import ROUTERS
from labelsim.sim.tasks import synthetic_tasks


@pytest.fixture(scope="session")
def scenario():
    def load(settings=None):
        adaptive = {"sweep": {}, "contest.routing": "adaptive"}
        return labelsim.load_scenario("adaptive", adaptive | (settings or {}))

    return load


@pytest.fixture(scope="session")
def play():
    """Plays one contest, and returns its outcome and its router."""

    def one(scenario, replicate=0, policy=ROUTERS["adaptive"]):
        draws, routers = Draws(scenario.seed, replicate), []

        def keep(platform):
            routers.append(policy(platform))
            return routers[0]

        return play_contest(scenario, synthetic_tasks(scenario, draws), draws, keep), routers[0]

    return one
