import pytest

import labelsim
from labelsim.scenarios.schema import Scenario

KNOWN = {"sensitivity": 2.4, "sensitivity_spread": 0.6, "difficulty": 0.25, "bias": 0.35}


@pytest.fixture(scope="session")
def crowd_scenario():
    """Three yes/no votes a task from 40 people unlike the default crowd, and no gold."""

    def make(settings=(), **people):
        usual = {
            "tasks": {"count": 1500, "prevalence": 0.4},
            "gold.share": 0.0,
            "contest": {"routing": "fixed", "response": "binary", "practice": 0, "hours": 0},
            "crowd.people": {"count": 40, **KNOWN, **people},
            "labels": {"votes": 3, "methods": ["mean"]},
        }
        return labelsim.load_scenario(Scenario(), usual | dict(settings))

    return make


@pytest.fixture(scope="session")
def plain_log(crowd_scenario):
    return labelsim.simulate(crowd_scenario())[["task", "worker", "label", "truth"]]
