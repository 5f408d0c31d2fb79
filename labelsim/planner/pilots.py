"""The two-arm pilots that would measure what a plan had to assume."""

import math
from typing import Any, NamedTuple

import numpy as np

from labelsim.engine.experiments import compare, play_units
from labelsim.engine.loading import arms_of, load_scenario
from labelsim.engine.runner import Runner
from labelsim.planner.sensitivity import SLIDER, Parameter
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario

FEWEST_PEOPLE, MOST_PEOPLE = 20, 150
"""Per arm. Fewer would say little about how people differ."""
_TASKS, _GOLD, _PREVALENCE = 60, 40, 0.4
_CONTESTS = 10


class Design(NamedTuple):
    name: str
    key: str
    arms: list[Any]
    feedback: bool
    description: str
    afterwards: str


_BY_HAND = (
    "Then adjust those settings until `labelsim run` on that file shows the gap that you saw."
)
_FEEDBACK = Design(
    *("feedback", "gold.prevalence", [0.2, 0.8], True),
    "one arm gets feedback on gold that is 20% positive, the other 80%",
    "Give the log of both arms to `labelsim fit`, and plan again.",
)
_RESPONSE = Design(
    *("response", "contest.response", ["binary", "probability"], True),
    "one arm answers yes or no, the other with a slider",
    "Give each arm's log to `labelsim fit`, and plan from the better crowd.",
)
_STREAM = Design(
    *("stream", "tasks.prevalence", [0.1, 0.9], False),
    "without feedback, one arm's tasks are 10% positive, the other's 90%",
    _BY_HAND,
)
_TOLD = Design(
    *("announcement", "contest.told", [0.2, 0.8], False),
    "one arm is told that 20% of tasks are positive, the other 80%",
    _BY_HAND,
)
_SUGGESTION = Design(
    *("suggestion", "assistant.show", [False, True], False),
    "one arm sees the model's label before answering, the other does not",
    "Give the log of both arms, with its score and shown columns, to `labelsim fit`. Plan again.",
)
# Any pilot with known answers also measures skill, bias, difficulty and pace.
_DESIGNS = {
    **dict.fromkeys(SLIDER, _RESPONSE),
    **dict.fromkeys(("evidence_pull", "evidence_rate"), _STREAM),
    "told_weight": _TOLD,
    "suggestion_weight": _SUGGESTION,
}


class ProposedPilot(NamedTuple):
    design: Design
    parameters: list[Parameter]
    scenario: Scenario
    """Its two arms, as a sweep."""
    sized: bool
    """Whether 80% of simulated pilots of its size find the gap between the arms' miss rates."""

    @property
    def trials(self) -> int:
        return (self.scenario.tasks.count or 0) + (self.scenario.gold.count or 0)

    @property
    def spend(self) -> float:
        return 2 * self.scenario.people * self.trials * self.scenario.mean_price


def pilots_for(
    scenario: Scenario, parameters: list[Parameter], runner: Runner
) -> list[ProposedPilot]:
    """For the parameters of signal-detection groups, which is the model that `fit` measures."""
    groups = {
        name: group
        for name, group in scenario.crowd.items()
        if group.model == "signal-detection" and group.count
    }
    by_name: dict[str, tuple[Design, list[Parameter]]] = {}
    for parameter in parameters:
        if parameter.key.rpartition(".")[0].removeprefix("crowd.") in groups:
            design = _DESIGNS.get(parameter.name, _FEEDBACK)
            by_name.setdefault(design.name, (design, []))[1].append(parameter)
    crowd = scenario.model_copy(update={"crowd": groups})
    return [_sized(crowd, design, own, runner) for design, own in by_name.values()]


def _sized(
    scenario: Scenario, design: Design, parameters: list[Parameter], runner: Runner
) -> ProposedPilot:
    """Large enough to show the assumed gap between the arms, if a modest pilot can."""
    arms = arms_of(_pilot(scenario, design, 2 * FEWEST_PEOPLE))
    baseline, other = play_units(runner, arms, _CONTESTS, "miss_rate")
    rows = compare(baseline, other, 0.8, 0.05, Draws(scenario.seed))
    needed = next((row["per_arm"] for row in rows if row["stage"] == "individual"), None)
    sized = needed is not None and needed <= MOST_PEOPLE
    people = max(needed or 0, FEWEST_PEOPLE) if sized else FEWEST_PEOPLE
    return ProposedPilot(design, parameters, _pilot(scenario, design, people), sized)


def _pilot(scenario: Scenario, design: Design, people: int) -> Scenario:
    """Everyone answers every task, and all answers are known."""
    cap = scenario.plan.max_gold_positives
    size = 1.0 if cap is None else np.clip(cap / (_PREVALENCE * _TASKS + 0.8 * _GOLD), 0.3, 1)
    tasks, gold = int(size * _TASKS), int(size * _GOLD) * design.feedback
    crowd = {
        name: group.model_dump(exclude_none=True)
        | {"count": math.ceil(people * group.count / scenario.people)}
        | {
            "trials": tasks + gold,
            "trials_spread": 0.0,
            "rank_pull": 0.0,
            "max_answers": tasks + gold,
        }
        for name, group in scenario.crowd.items()
    }
    settings = {
        "name": f"Pilot: {design.description}",
        "seed": scenario.seed,
        "tasks": {"count": tasks, "prevalence": _PREVALENCE},
        "gold": {"count": gold, "prevalence": 0.5, "share": round(gold / (tasks + gold), 3)},
        "contest": {"min_trials": 0, "prizes": []},
        "crowd": crowd,
        "labels": {"methods": ["mean"]},
        "costs": {"judgment": scenario.costs.judgment},
        "sweep": {design.key: design.arms},
    }
    if design is _SUGGESTION and scenario.assistant is not None:
        settings["assistant"] = scenario.assistant.model_dump()
    return load_scenario(Scenario(), settings)
