"""Write pilot.csv: a simulated pilot, in which 20 people sort blood cells into blast and non-blast.

A third of the trials are gold, with a truth and feedback. The other cells have no truth.
"""

import labelsim
from labelsim.scenarios.schema import Scenario

settings = {
    "format": 1,
    "tasks": {"count": 700, "prevalence": 0.1},
    "gold": {"count": 150, "prevalence": 0.3},
    "contest": {"response": "binary", "routing": "fixed", "practice": 0, "hours": 0.1},
    "crowd.people": {"count": 20, "sensitivity": 2.4, "sensitivity_spread": 0.7, "difficulty": 0.3},
    "labels.votes": 3,
}
log = labelsim.simulate(labelsim.load_scenario(Scenario(), settings))
names = {0: "non-blast", 1: "blast"}
log = log.assign(
    task="c" + log["task"].astype(str),
    worker="w" + log["worker"].astype(str),
    label=log["label"].map(names),
    truth=log["truth"].where(log["gold"]).map(names),
    feedback=log["feedback"].astype(int),
    duration=log["duration"].round(1),
)
log.drop(columns=["gold", "time"]).to_csv("pilot.csv", index=False)
