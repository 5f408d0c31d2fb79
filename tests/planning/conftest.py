import pytest

import labelsim

SMALL = {
    "tasks.count": 200,
    "crowd.people.count": 20,
    "costs.gold_positive": 0.1,
    "costs.gold_negative": 0.01,
    "gold.count": 60,
    "labels.votes": 5,
    "labels.methods": ["mean"],
    "undetermined": [],
    "plan": {
        "contests": 60,
        "responses": ["probability"],
        "gold_prevalences": [0.5],
        "gold_shares": [0.2],
        "gold_counts": [60],
        "routings": ["fixed"],
        "votes": [1, 5, 15],
        "methods": ["mean", "worker-crowd-llo"],
    },
}


@pytest.fixture(scope="session")
def small():
    """Makes a scenario that is planned in well under a second."""
    return lambda overrides={}: labelsim.load_scenario("plan", SMALL | overrides)
