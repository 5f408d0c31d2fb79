"""Careless people, who answer without looking."""

from typing import ClassVar

import numpy as np
from scipy.special import expit, ndtri

from labelsim.agents.protocol import Cohort
from labelsim.scenarios.section import Section, Share


class GuesserSettings(Section):
    """Answers that ignore the task."""

    yes_rate: Share = 0.5
    """How often they say yes."""


class Guessers:
    Settings: ClassVar[type[Section]] = GuesserSettings

    def __init__(self, settings: GuesserSettings, cohort: Cohort) -> None:
        self.lean = ndtri(settings.yes_rate)

    def answer(self, member: int, page: np.ndarray) -> None:
        page["answer"] = expit(2 * (page["noise"] + self.lean))

    def tell(self, member: int, prevalence: float) -> None:
        """They do not read the instructions either."""
