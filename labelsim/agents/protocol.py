"""What the contest asks of an annotator, built in or a user's own."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.section import Section

NO_FEEDBACK = -1
LEAST_BELIEF = 0.02
"""Nobody believes that a class never occurs, however long they go without meeting it."""

TRIAL = np.dtype(
    [
        ("answer", np.float64),  # the annotator writes this: 0 to 1, and above 0.5 means yes
        ("time", np.float64),  # seconds on the contest's clock when the trial begins
        ("noise", np.float32),  # standard normal, the same for this person and task in every arm
        ("duration", np.float32),  # seconds
        ("task", np.int32),  # index into the TaskSet
        ("feedback", np.int8),  # the truth shown after the answer, or NO_FEEDBACK
        ("suggestion", np.int8),  # the assistant's label, if shown: 1 for yes, -1 for no, else 0
        ("met", np.uint8),  # how often this person has been dealt this gold task before, up to 255
        ("opens_sitting", np.bool_),  # the first trial of a sitting
    ],
    align=True,
)


@dataclass(frozen=True)
class Cohort:
    """One crowd group in one contest."""

    name: str
    count: int
    tasks: TaskSet
    draws: Draws
    miss_weight: float = 1.0
    """How many times a positive counts in the score that these people play for at first."""

    def stream(self, trait: str) -> np.random.Generator:
        """Randomness for one trait: draw one array from it, with a row for each member."""
        return self.draws.stream("trait", self.name, trait)


class Annotators(Protocol):
    """The members of one crowd group, numbered from 0, and everything that they remember.

    People who mind their pay also have `offer(member, miss_weight)`, called whenever it changes.
    """

    Settings: ClassVar[type[Section]]
    """The keys that a scenario may give this model's groups."""

    def __init__(self, settings: Any, cohort: Cohort) -> None: ...

    def answer(self, member: int, page: np.ndarray) -> None:
        """Fill in `answer` on a page of TRIAL records, in order, learning from each feedback."""

    def tell(self, member: int, prevalence: float) -> None:
        """Hear the prevalence announced."""
