"""Whether a plan survives halving and doubling each parameter that no pilot has determined."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import bdtr

from labelsim.agents import ANNOTATORS
from labelsim.planner.rules import HOLD, Rule, Verdict, judge, outcomes
from labelsim.planner.space import Policy, Space
from labelsim.planner.trials import Scores, Trials, joined, scores_of
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.presets import preset_values
from labelsim.scenarios.schema import Group, Scenario
from labelsim.scenarios.validation import changed

FACTORS = (0.5, 2.0)
WORTH_CHANGING = 0.02
"""The share of the cost that another choice must save to overturn the plan's."""
FEEDBACK = ("feedback_step", "feedback_novelty", "feedback_fade", "gold_memory", "learning_rate")
LEARNING = (*FEEDBACK, "prevalence_weight", "evidence_pull", "evidence_rate")
SLIDER = ("slider_gain", "slider_gain_spread", "yes_boost")
# The lever whose best setting each parameter decides. The rest decide how much to buy.
_LEVERS = {
    **dict.fromkeys(LEARNING, "gold_prevalence"),
    **dict.fromkeys(SLIDER, "response"),
    **dict.fromkeys(("sensitivity_spread", "bias_spread"), "gold_share"),
}
_MAIN_DEFAULTS = ("sensitivity", "difficulty", "feedback_step")
_MAIN_DEFAULTS_1 = ("sensitivity", "difficulty", "prevalence_weight")
_TIMING = ("seconds", "seconds_spread", "break_hours")
_FEWEST, _MOST = 4, 30
_RESAMPLES = 40
_RIVAL_STEPS = 2


class Parameter(NamedTuple):
    key: str
    value: float
    highest: float
    lowest: float

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def lever(self) -> str:
        return _LEVERS.get(self.name, "effort")

    def times(self, factor: float, value: float | None = None) -> float:
        """As far as the key's range allows."""
        value = self.value if value is None else value
        return float(np.clip(factor * value, self.lowest, self.highest))


class SensitivityCheck(NamedTuple):
    """The plan as written, in a world where one parameter is halved or doubled."""

    parameter: Parameter
    factor: float
    outcomes: pd.DataFrame
    better: Policy | None
    """A choice on the parameter's lever that clearly beats the plan's."""
    saving: float

    @property
    def breaks_limits(self) -> bool:
        return _clearly_fails(self.outcomes["limits_held"])

    @property
    def survives(self) -> bool:
        return self.better is None and not self.breaks_limits


def undetermined_parameters(scenario: Scenario) -> list[Parameter]:
    """Those that `undetermined` lists; without it, the main ones still at the default crowd's."""
    keys = scenario.undetermined
    if "undetermined" not in scenario.model_fields_set:
        defaults = preset_values(None, scenario.format)
        keys = [
            f"crowd.{name}.{key}"
            for name, group in scenario.crowd.items()
            for key in (_MAIN_DEFAULTS_1 if scenario.format == 1 else _MAIN_DEFAULTS)
            if group.count and (group.model_extra or {}).get(key) == defaults[key]
        ]
    return [_parameter(scenario, key) for key in dict.fromkeys(keys)]


def scaled(scenario: Scenario, parameter: Parameter, factor: float) -> Scenario:
    """A fit's plausible values replace the scenario's own, so they are scaled as well."""
    draws = [
        draw | {parameter.key: parameter.times(factor, draw[parameter.key])}
        if parameter.key in draw
        else draw
        for draw in scenario.uncertainty
    ]
    return changed(scenario, {parameter.key: parameter.times(factor), "uncertainty": draws})


def bears_on(space: Space, parameter: Parameter) -> bool:
    """Whether the parameter can change the labels or the spend under any policy."""
    rules = space.scenario.contest
    told = rules.told is not None or any(block.announce for block in rules.blocks)
    paid = rules.miss_weight != 1 or any(block.miss_weight for block in rules.blocks)
    taught = space.scenario.tasks.feedback or any(policy.teaches for policy in space.policies)
    if parameter.name in FEEDBACK:
        return taught
    if parameter.name == "prevalence_weight":
        groups = [group.model_extra or {} for group in space.scenario.crowd.values()]
        return told or paid or (taught and any(group.get("learning_rate") for group in groups))
    if parameter.name == "payoff_weight":
        return paid
    if parameter.name == "suggestion_weight":
        return space.scenario.assistant is not None and space.scenario.assistant.show
    if parameter.name in SLIDER:
        return any(policy.response == "probability" for policy in space.policies)
    if parameter.name in _TIMING:
        return rules.deadline is not None
    return told or parameter.name != "told_weight"


def sensitivity_checks(
    trials: Trials, policy: Policy, rule: Rule, parameters: list[Parameter], contests: int
) -> list[SensitivityCheck]:
    """Play the plan and its rivals a little in every world, and more where it seems to fail.

    About `contests` are played in all.
    """
    scenario = trials.scenario
    worlds = [
        _World(parameter, factor, scaled(scenario, parameter, factor), [policy, *rivals])
        for parameter in parameters
        for rivals in [_rivals(trials.space, policy, parameter.lever)]
        for factor in FACTORS
        if parameter.times(factor) != parameter.value
    ]

    def play(chosen: list[_World], first: int) -> int:
        cells = [(world, one) for world in chosen for one in world.policies]
        end = first + int(np.clip(contests // 2 // max(len(cells), 1), _FEWEST, _MOST))
        orders = [
            Trials(world.scenario, trials.space, trials.runner).order(one, range(first, end))
            for world, one in cells
        ]
        for (world, one), scores in zip(cells, scores_of(trials.runner, orders), strict=True):
            world.scores[one] = joined([world.scores[one], scores]) if first else scores
        return end

    played = play(worlds, 0)
    play([world for world in worlds if world.unsettled(rule)], played)
    return [world.check(rule) for world in worlds]


@dataclass
class _World:
    parameter: Parameter
    factor: float
    scenario: Scenario
    policies: list[Policy]
    """The plan's, and then its rivals."""
    scores: dict[Policy, Scores] = field(default_factory=dict)

    def unsettled(self, rule: Rule) -> bool:
        ours, *rivals = (_retuned(own, self.scenario) for own in self.scores.values())
        held = outcomes(self.scores[self.policies[0]], self.scenario, rule)["limits_held"]
        beaten = any(_beats(rival, ours, WORTH_CHANGING) for rival in rivals)
        return not _clearly_fails(held) and (beaten or held.mean() < HOLD)

    def check(self, rule: Rule) -> SensitivityCheck:
        ours = self.scores[self.policies[0]]
        as_written = outcomes(ours, self.scenario, rule)
        broken = _clearly_fails(as_written["limits_held"])
        savings = {
            rival: saving
            for rival in self.policies[1:]
            for saving in [_clear_saving(ours, self.scores[rival], self.scenario, broken)]
            if saving is not None
        }
        better = max(savings, key=savings.__getitem__, default=None)
        saving = np.nan if better is None else savings[better]
        return SensitivityCheck(self.parameter, self.factor, as_written, better, saving)


def _rivals(space: Space, policy: Policy, lever: str) -> list[Policy]:
    """Other choices on one lever. A plan that gives no feedback is set against some that do."""
    if lever != "gold_prevalence" or policy.teaches:
        return space.moved(policy, lever, _RIVAL_STEPS)

    def distance(other: Policy) -> tuple[float, ...]:
        return (
            abs(other.gold_share - (policy.gold_share or 0.2)),
            abs((other.gold_prevalence or 0) - 0.5),
            abs((other.gold_count or 0) - (policy.gold_count or 0)),
        )

    alike = [
        other
        for other in space.policies
        if other.teaches and other.response == policy.response and other.buying == policy.buying
    ]
    if not alike:
        return space.moved(policy, lever, _RIVAL_STEPS)
    middle = min(alike, key=distance)
    return space.moved(middle, lever, _RIVAL_STEPS) or [middle]


def _clearly_fails(held: pd.Series) -> bool:
    """A strict test, since a plan is tested in many worlds."""
    return bool(bdtr(held.sum(), len(held), HOLD) < 0.01)


def _clear_saving(ours: Scores, theirs: Scores, scenario: Scenario, broken: bool) -> float | None:
    """What a rival saves, if it wins in nearly all resamples of the contests. Both are retuned.

    Where the plan's limits are `broken`, a dearer rival that keeps them also wins.
    """

    def wins(rows: np.ndarray, margin: float) -> bool:
        plan, rival = (_retuned(own[rows], scenario) for own in (ours, theirs))
        return _beats(rival, plan, margin) or (broken and rival.feasible and not plan.feasible)

    if not wins(np.arange(len(ours)), WORTH_CHANGING):
        return None
    stream = Draws(scenario.seed).stream("resampled contests")
    resamples = stream.integers(len(ours), size=(_RESAMPLES, len(ours)))
    if np.mean([wins(rows, 0.0) for rows in resamples]) < 0.95:
        return None
    return _retuned(ours, scenario).cost - _retuned(theirs, scenario).cost


def _retuned(scores: Scores, scenario: Scenario) -> Verdict:
    return judge(scores, scenario, HOLD, lenient=True)


def _beats(rival: Verdict, plan: Verdict, margin: float) -> bool:
    return rival.feasible and rival.cost < (1 - margin) * plan.cost


def _parameter(scenario: Scenario, key: str) -> Parameter:
    *path, name = key.split(".")
    table: Any = scenario
    for part in path:
        table = table.get(part) if isinstance(table, dict) else getattr(table, part, None)
    value = table.model_dump().get(name) if isinstance(table, BaseModel) else None
    bounds = {}
    if value is not None:
        schema = type(table)
        if isinstance(table, Group) and name not in Group.model_fields:
            schema = ANNOTATORS[table.model].Settings
        described = schema.model_json_schema()["properties"][name]
        bounds = described.get("anyOf", [described])[0]
    if value is None or bounds.get("type") != "number":
        raise ScenarioError(
            f"undetermined: {key!r} is not a parameter of this scenario that can be halved; give a "
            "key such as 'crowd.people.feedback_step'"
        )
    highest = bounds.get("maximum", 0.999 * bounds.get("exclusiveMaximum", np.inf))
    return Parameter(key, value, highest, bounds.get("minimum", -np.inf))
