"""An annotator of your own, in plain Python: people who grow wary after missing a positive.

Run it with `python examples/custom_annotator.py`.
"""

import math

import numpy as np

import labelsim
from labelsim.agents.protocol import Cohort
from labelsim.scenarios.section import Section


class Wary:
    class Settings(Section):
        """The keys that a scenario may set for a group with `model = "wary"`."""

        sensitivity: float = 2.0
        fright: float = 1.0

    def __init__(self, settings: Settings, cohort: Cohort) -> None:
        self.fright = settings.fright
        self.looks = (settings.sensitivity * (cohort.tasks.truth - 0.5)).tolist()
        self.wariness = [0.0] * cohort.count

    def answer(self, member: int, page: np.ndarray) -> None:
        wariness, answers = self.wariness[member], []
        for task, noise, feedback in page[["task", "noise", "feedback"]].tolist():
            answers.append(1 / (1 + math.exp(-2 * (self.looks[task] + noise + wariness))))
            missed = feedback == 1 and answers[-1] <= 0.5
            wariness = self.fright if missed else 0.95 * wariness
        page["answer"] = answers
        self.wariness[member] = wariness

    def tell(self, member: int, prevalence: float) -> None:
        """Announcements leave them unmoved."""


if __name__ == "__main__":
    labelsim.register_annotator("wary", Wary)
    scenario = labelsim.load_scenario(
        "feedback-prevalence",
        {
            "crowd.people.model": "wary",
            "labels.methods": ["mean"],
            "replicates": 3,
            "sweep": {"crowd.people.fright": [0.0, 1.5]},
        },
    )
    summary = labelsim.run(scenario).summary
    print(summary.query("stage == 'individual' and method == 'mean' and metric == 'miss_rate'"))
