"""People who compare noisy evidence with a criterion that drifts with what they meet."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from labelsim.agents.protocol import LEAST_BELIEF, NO_FEEDBACK, Cohort
from labelsim.agents.tasks import TaskSet
from labelsim.compiled import helper, kernel
from labelsim.scenarios.presets import PRESETS
from labelsim.scenarios.section import Section, Share

Size = Annotated[float, Field(ge=0, le=20)]
FIELD = PRESETS["field"]
HOUR = 3600.0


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
    misleading: float = Field(FIELD["misleading"], ge=0, le=0.5)
    """The share of tasks that look just like the other class, to everyone."""
    bias: float = Field(FIELD["bias"], ge=-20, le=20)
    """The mean criterion before any feedback or announcement; above zero leans to "no"."""
    bias_spread: Size = FIELD["bias_spread"]
    """The standard deviation of people's own leans, which feedback leaves as they are."""
    feedback_step: float = Field(FIELD["feedback_step"], ge=0, le=3)
    """How far the criterion falls after feedback on a miss, and rises after a false alarm, in
    standard deviations of the person's evidence within a class."""
    feedback_novelty: Size = FIELD["feedback_novelty"]
    """At a person's nth feedback the step is `1 + feedback_novelty / sqrt(n)` times as long."""
    feedback_fade: Share = FIELD["feedback_fade"]
    """The share of those steps that is forgotten on each trial without feedback."""
    gold_memory: Size = FIELD["gold_memory"]
    """Evidence for the right answer to a gold task with feedback, per earlier meeting with it."""
    suggestion_weight: float = Field(FIELD["suggestion_weight"], ge=-20, le=20)
    """How far the criterion moves in favour of a suggestion that is shown."""
    prevalence_weight: Size = FIELD["prevalence_weight"]
    """How far the criterion falls per unit of log-odds of believed prevalence."""
    learning_rate: Share = FIELD["learning_rate"]
    """How far each feedback moves the believed prevalence toward the class shown, and the mean of
    recent evidence back toward zero. The people of format 1 learn so, and take no steps."""
    told_weight: Size = FIELD["told_weight"]
    """The share of an announced prevalence's log-odds that a person takes to heart."""
    payoff_weight: Size = FIELD["payoff_weight"]
    """The share of the logarithm of `miss_weight` that a person takes as such log-odds."""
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
    fatigue: float = Field(FIELD["fatigue"], ge=0, lt=1)
    """The share of sensitivity that is lost with each hour of work."""
    recovery_hours: float = Field(FIELD["recovery_hours"], gt=0, le=1e6)
    """The length of a break that undoes half of the hours worked."""


_HABITS = (
    *("feedback_novelty", "feedback_fade", "gold_memory", "suggestion_weight", "prevalence_weight"),
    *("learning_rate", "evidence_pull", "evidence_rate", "yes_boost", "fatigue", "recovery_hours"),
)
_TRAITS = ("sensitivity", "bias", "lean", "gain", "step")
_MEMORY = ("steps", "lessons", "belief", "recent", "hours_worked", "last_answer")
PERSON = np.dtype([(name, np.float64) for name in (*_HABITS, *_TRAITS, *_MEMORY)])


def hardness(normal: np.ndarray, spread: float, misleading: float) -> np.ndarray:
    """How far tasks lie toward the other class, whose centre is at 1, from standard normal ranks.

    These are the quantiles of a mixture of two normals, so a higher rank is always harder.
    """
    if not misleading:
        return spread * normal
    spread = max(spread, 1e-6)
    around = spread * np.linspace(-6, 6, 241)
    grid = np.sort(np.concatenate([around, 1 + around]))
    below = (1 - misleading) * ndtr(grid / spread) + misleading * ndtr((grid - 1) / spread)
    return np.interp(ndtr(normal), below, grid)


def task_hardness(tasks: TaskSet, settings: SignalDetectionSettings) -> np.ndarray:
    hard = np.empty(len(tasks))
    for truth, side in enumerate((-1, 1)):
        own = np.flatnonzero(tasks.truth == truth)
        spread = settings.difficulty * (1 + side * settings.difficulty_contrast)
        hard[own] = hardness(tasks.difficulty[own], spread, settings.misleading)
    return hard


class SignalDetection:
    Settings: ClassVar[type[Section]] = SignalDetectionSettings

    def __init__(self, settings: SignalDetectionSettings, cohort: Cohort) -> None:
        def varied(trait: str, spread: float) -> np.ndarray:
            return spread * cohort.stream(trait).standard_normal(cohort.count)

        self.settings = settings
        self.people = people = np.zeros(cohort.count, PERSON)
        for name in (*_HABITS, "bias"):
            people[name] = getattr(settings, name)
        people["sensitivity"] = np.maximum(
            settings.sensitivity + varied("sensitivity", settings.sensitivity_spread), 0
        )
        people["step"] = settings.feedback_step * np.hypot(
            1, people["sensitivity"] * settings.difficulty
        )
        self.own_lean = varied("bias", settings.bias_spread)
        people["lean"] = self.own_lean - self._pull_of_pay(cohort.miss_weight)
        people["gain"] = settings.slider_gain * np.exp(varied("gain", settings.slider_gain_spread))
        people["belief"] = 0.5

        tasks = cohort.tasks
        self.signal = (2 * tasks.truth - 1) * (0.5 - task_hardness(tasks, settings))
        """What each task looks like, per unit of sensitivity."""

    def answer(self, member: int, page: np.ndarray) -> None:
        _judge(page, self.people, member, self.signal)

    def tell(self, member: int, prevalence: float) -> None:
        weight = self.settings.told_weight
        yes, no = prevalence**weight, (1 - prevalence) ** weight
        self.people["belief"][member] = yes / (yes + no)

    def offer(self, member: int, miss_weight: float) -> None:
        self.people["lean"][member] = self.own_lean[member] - self._pull_of_pay(miss_weight)

    def _pull_of_pay(self, miss_weight: float) -> float:
        return self.settings.prevalence_weight * self.settings.payoff_weight * math.log(miss_weight)


@helper()
def _expectation(belief: float) -> float:
    held = belief if belief > LEAST_BELIEF else LEAST_BELIEF
    held = held if held < 1 - LEAST_BELIEF else 1 - LEAST_BELIEF
    return math.log(held / (1 - held))


@helper()
def _alertness(person: np.void, trial: np.void) -> float:
    """The share of their sensitivity that is left as the trial begins. Books the trial as work."""
    rested = (trial["time"] - person["last_answer"]) / HOUR
    rested *= rested > 0
    worked = person["hours_worked"] * 0.5 ** (rested / person["recovery_hours"])
    person["hours_worked"] = worked + trial["duration"] / HOUR
    person["last_answer"] = trial["time"] + trial["duration"]
    return (1 - person["fatigue"]) ** worked


@kernel()
def _judge(page: np.ndarray, people: np.ndarray, member: int, signal: np.ndarray) -> None:
    person = people[member]
    steps, belief, recent = person["steps"], person["belief"], person["recent"]
    lessons, kept = person["lessons"], 1 - person["feedback_fade"]
    settled = person["bias"] - person["prevalence_weight"] * _expectation(belief)
    for i in range(len(page)):
        trial = page[i]
        feedback, sensitivity = trial["feedback"], person["sensitivity"]
        if person["fatigue"]:
            sensitivity *= _alertness(person, trial)
        evidence = sensitivity * signal[np.uint32(trial["task"])] + trial["noise"]
        prompted = person["suggestion_weight"] * trial["suggestion"]
        if trial["met"] and feedback != NO_FEEDBACK:
            prompted += person["gold_memory"] * trial["met"] * (2 * feedback - 1)
        # Feedback corrects this verdict. The lean comes after it, so people go on differing.
        verdict = evidence + prompted - settled - person["evidence_pull"] * recent - steps
        margin = verdict - person["lean"]
        trial["answer"] = person["gain"] * (margin + person["yes_boost"] * margin * (margin > 0))
        recent += person["evidence_rate"] * (evidence - recent)
        # Both ways are worked out, because feedback comes at random and a branch on it would stall.
        taught = feedback != NO_FEEDBACK
        lessons += taught
        step = person["step"] * (1 + person["feedback_novelty"] / math.sqrt(lessons))
        corrected, faded = steps + step * ((verdict > 0) - feedback), steps * kept
        steps = corrected if taught else faded
        if person["learning_rate"] and taught:
            belief += person["learning_rate"] * (feedback - belief)
            recent -= person["learning_rate"] * recent
            settled = person["bias"] - person["prevalence_weight"] * _expectation(belief)
    person["steps"], person["belief"], person["recent"] = steps, belief, recent
    person["lessons"] = lessons
    # Apart from the loop above, whose unpredictable branch would stall these calls.
    for i in range(len(page)):
        page[i]["answer"] = 1 / (1 + math.exp(-page[i]["answer"]))
