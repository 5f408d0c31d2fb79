"""People who compare noisy evidence with a criterion that drifts with what they meet."""

import math
from typing import Annotated, ClassVar

import numpy as np
from numba import njit
from pydantic import Field

from labelsim.agents.protocol import LEAST_BELIEF, NO_FEEDBACK, Cohort
from labelsim.scenarios.presets import PRESETS
from labelsim.scenarios.section import Section, Share

Size = Annotated[float, Field(ge=0, le=20)]
FIELD = PRESETS["field"]


class SignalDetectionSettings(Section):
    """Evidence is measured in standard deviations of a person's own noise."""

    sensitivity: Size = FIELD["sensitivity"]
    """Mean d' on a task of average difficulty."""
    sensitivity_spread: Size = FIELD["sensitivity_spread"]
    """Its standard deviation between people; a draw below zero becomes zero."""
    difficulty: Size = FIELD["difficulty"]
    """How much tasks differ, for everyone alike, as a share of the gap between the classes."""
    difficulty_contrast: float = Field(FIELD["difficulty_contrast"], ge=-1, le=1)
    """Positives differ `1 + contrast` times as much as that, and negatives `1 - contrast` times."""
    bias: float = Field(FIELD["bias"], ge=-20, le=20)
    """Mean criterion at a believed prevalence of one half; above zero leans to "no"."""
    bias_spread: Size = FIELD["bias_spread"]
    """Its standard deviation between people."""
    prevalence_weight: Size = FIELD["prevalence_weight"]
    """How far the criterion falls per unit of log-odds of believed prevalence."""
    learning_rate: Share = FIELD["learning_rate"]
    """How far each feedback moves the believed prevalence toward the class shown, and the mean of
    recent evidence back toward zero."""
    told_weight: Size = FIELD["told_weight"]
    """The share of an announced prevalence's log-odds that a person takes to heart."""
    evidence_pull: float = Field(FIELD["evidence_pull"], ge=0, le=1)
    """How far the criterion follows the mean of recent evidence."""
    evidence_rate: Share = FIELD["evidence_rate"]
    """How far each trial moves that mean."""
    slider_gain: float = Field(FIELD["slider_gain"], gt=0, le=20)
    """The slider's log-odds per unit of evidence beyond the criterion."""
    slider_gain_spread: float = Field(FIELD["slider_gain_spread"], ge=0, le=3)
    """How much that differs between people (standard deviation of its logarithm)."""
    yes_boost: Size = FIELD["yes_boost"]
    """The gain is `1 + yes_boost` times as large when the answer is yes."""


PERSON = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("sensitivity", "bias", "gain", "belief", "recent"),
            *("prevalence_weight", "learning_rate", "evidence_pull", "evidence_rate", "yes_boost"),
        )
    ]
)


class SignalDetection:
    Settings: ClassVar[type[Section]] = SignalDetectionSettings

    def __init__(self, settings: SignalDetectionSettings, cohort: Cohort) -> None:
        def varied(trait: str, spread: float) -> np.ndarray:
            return spread * cohort.stream(trait).standard_normal(cohort.count)

        self.told_weight = settings.told_weight
        self.people = people = np.zeros(cohort.count, PERSON)
        for name in set(PERSON.names or ()) & set(SignalDetectionSettings.model_fields):
            people[name] = getattr(settings, name)
        people["sensitivity"] += varied("sensitivity", settings.sensitivity_spread)
        people["sensitivity"] = np.maximum(people["sensitivity"], 0)
        people["bias"] += varied("bias", settings.bias_spread)
        # A score that weights misses acts like that many times the prior odds.
        people["bias"] -= settings.prevalence_weight * math.log(cohort.miss_weight)
        people["gain"] = settings.slider_gain * np.exp(varied("gain", settings.slider_gain_spread))
        people["belief"] = 0.5

        side = 2.0 * cohort.tasks.truth - 1
        spread = settings.difficulty * (1 + side * settings.difficulty_contrast)
        self.signal = side * (0.5 - spread * cohort.tasks.difficulty)
        """What each task looks like, per unit of sensitivity."""

    def answer(self, member: int, page: np.ndarray) -> None:
        _judge(page, self.people, member, self.signal)

    def tell(self, member: int, prevalence: float) -> None:
        yes, no = prevalence**self.told_weight, (1 - prevalence) ** self.told_weight
        self.people["belief"][member] = yes / (yes + no)


@njit(cache=True, error_model="numpy")
def _expectation(belief: float) -> float:
    held = min(max(belief, LEAST_BELIEF), 1 - LEAST_BELIEF)
    return math.log(held / (1 - held))


@njit(cache=True, error_model="numpy")
def _judge(page: np.ndarray, people: np.ndarray, member: int, signal: np.ndarray) -> None:
    person = people[member]
    belief, recent = person["belief"], person["recent"]
    settled = person["bias"] - person["prevalence_weight"] * _expectation(belief)
    for i in range(len(page)):
        trial = page[i]
        evidence = person["sensitivity"] * signal[trial["task"]] + trial["noise"]
        margin = evidence - settled - person["evidence_pull"] * recent
        trial["answer"] = person["gain"] * (margin + person["yes_boost"] * max(margin, 0.0))
        recent += person["evidence_rate"] * (evidence - recent)
        if trial["feedback"] != NO_FEEDBACK:
            belief += person["learning_rate"] * (trial["feedback"] - belief)
            recent -= person["learning_rate"] * recent
            settled = person["bias"] - person["prevalence_weight"] * _expectation(belief)
    person["belief"], person["recent"] = belief, recent
    # Apart from the loop above, whose unpredictable branch would stall these calls.
    for i in range(len(page)):
        page[i]["answer"] = 1 / (1 + math.exp(-page[i]["answer"]))
