"""A routing policy of your own: two people answer each task, and a third if they disagree.

Run it with `python examples/custom_router.py`.
"""

from collections import defaultdict

import numpy as np

import labelsim
from labelsim.sim.routing import Platform


class BestOfThree:
    def __init__(self, platform: Platform) -> None:
        self.open = platform.draws.stream("queue").permutation(platform.tasks).tolist()
        self.votes: defaultdict[int, dict[int, bool]] = defaultdict(dict)

    @property
    def wanting(self) -> bool:
        return bool(self.open)

    def deal(self, worker: int, count: int) -> np.ndarray:
        page = [task for task in self.open if worker not in self.votes[task]][:count]
        for task in page:
            self.open.remove(task)
        return np.array(page, int)

    def observe(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> None:
        production = truth < 0
        for task, answer in zip(tasks[production].tolist(), answers[production], strict=True):
            votes = self.votes[task]
            votes[worker] = answer > 0.5
            yes = sum(votes.values())
            if max(yes, len(votes) - yes) < 2:
                self.open.append(task)


if __name__ == "__main__":
    labelsim.register_router("best-of-three", BestOfThree)
    scenario = labelsim.load_scenario(
        "adaptive",
        {
            "labels.methods": ["pooled"],
            "replicates": 3,
            "sweep": {"contest.routing": ["best-of-three", "adaptive"]},
        },
    )
    crowd = labelsim.run(scenario).summary.query("stage == 'crowd'")
    means = crowd.pivot(index="contest.routing", columns="metric", values="mean")
    print(means[["miss_rate", "false_alarm_rate", "judgments_per_task", "spend"]].round(3))
