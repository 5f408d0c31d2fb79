"""The two-arm pilots that would measure what a plan had to assume."""

import math
from typing import Any, NamedTuple

import numpy as np

from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.tasks import positives_among
from labelsim.study.experiments import compare, units_of
from labelsim.study.loading import arms_of, load_scenario
from labelsim.study.planner.doubts import SLIDER, Doubt, scaled

FEWEST_PEOPLE, MOST_PEOPLE = 20, 200
"""Per arm. Fewer would say little about how people differ."""
_TASKS, _GOLD, _PREVALENCE = 120, 60, 0.4
_CONTESTS = 6


class Design(NamedTuple):
    name: str
    key: str
    arms: list[Any]
    metric: str
    """The score of individuals in which the arms should differ."""
    words: str


# Any pilot with known answers measures skill and difficulty, so only the slider needs another.
_FEEDBACK = Design(
    *("feedback", "gold.prevalence", [0.2, 0.8], "miss_rate"),
    "one arm gets feedback on gold that is 20% positive, the other on gold that is 80% positive",
)
_RESPONSE = Design(
    *("response", "contest.response", ["binary", "probability"], "brier"),
    "one arm answers yes or no, the other with a slider",
)


class Pilot(NamedTuple):
    design: Design
    doubts: list[Doubt]
    scenario: Scenario
    """Its two arms, as a sweep."""
    spend: float
    sized: bool
    """Whether its size finds the arms' difference in 80% of simulated pilots."""

    @property
    def positives(self) -> int:
        """Known positives that it needs."""
        tasks, gold = self.scenario.tasks.count or 0, self.scenario.gold.count or 0
        share = max(self.design.arms) if self.design is _FEEDBACK else 0.5
        return positives_among(tasks, _PREVALENCE) + positives_among(gold, share)


def pilots_for(scenario: Scenario, doubts: list[Doubt]) -> list[Pilot]:
    if scenario.tasks.from_data and any(
        group.model != "signal-detection" for group in scenario.crowd.values()
    ):
        return []  # such people need the table's attributes, and `fit` cannot measure them
    grouped = (
        (_FEEDBACK, [doubt for doubt in doubts if doubt.name not in SLIDER]),
        (_RESPONSE, [doubt for doubt in doubts if doubt.name in SLIDER]),
    )
    return [_sized(scenario, design, own) for design, own in grouped if own]


def _sized(scenario: Scenario, design: Design, doubts: list[Doubt]) -> Pilot:
    """Large enough to show the arms' difference even if a parameter is half what was assumed."""
    crowd = [doubt for doubt in doubts if doubt.key.startswith("crowd.")]
    needs, spend = [], 0.0
    for world in [scenario, *(scaled(scenario, doubt, 0.5) for doubt in crowd if doubt.value)]:
        pilot = _pilot(world, design, 2 * FEWEST_PEOPLE)
        baseline, other = (
            [units_of(arm.scenario, number, design.metric) for number in range(_CONTESTS)]
            for arm in arms_of(pilot)
        )
        rows = compare(baseline, other, 0.8, 0.05, Draws(scenario.seed))
        needs += [row["per_arm"] or math.inf for row in rows if row["stage"] == "individual"]
        answers = np.mean([units.spend / units.people for units in (*baseline, *other)])
        spend = spend or float(answers)
    needed = max(needs, default=math.inf)
    people = FEWEST_PEOPLE if math.isinf(needed) else np.clip(needed, FEWEST_PEOPLE, MOST_PEOPLE)
    pilot = _pilot(scenario, design, int(people))
    return Pilot(design, doubts, pilot, 2 * pilot.people * spend, needed <= MOST_PEOPLE)


def _pilot(scenario: Scenario, design: Design, people: int) -> Scenario:
    """Everyone answers every task, all of whose answers are known; a third give feedback."""
    cap = scenario.plan.max_gold_positives
    size = 1.0 if cap is None else np.clip(cap / (_PREVALENCE * _TASKS + 0.8 * _GOLD), 0.2, 1)
    tasks, gold = int(size * _TASKS), int(size * _GOLD)
    crowd = {
        name: group.model_dump(exclude_none=True)
        | {"count": math.ceil(people * group.count / scenario.people)}
        | {"trials": tasks + gold, "trials_spread": 0.0, "rank_pull": 0.0}
        for name, group in scenario.crowd.items()
    }
    fitted = [
        {key: value for key, value in draw.items() if key.startswith("crowd.")}
        for draw in scenario.uncertainty
    ]
    settings = {
        "name": f"Pilot: {design.words}",
        "seed": scenario.seed,
        "tasks": {"count": tasks, "prevalence": _PREVALENCE},
        "gold": {"count": gold, "prevalence": 0.5, "share": 0.333},
        "contest": {"min_trials": 0, "prizes": []},
        "crowd": crowd,
        "labels": {"methods": ["mean"]},
        "costs": {"judgment": scenario.costs.judgment},
        "sweep": {design.key: design.arms},
        "uncertainty": fitted,
    }
    return load_scenario(Scenario(), settings)
