"""What a plan would gain or lose if the things that no pilot has measured were otherwise."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import bdtr

from labelsim.agents import ANNOTATORS
from labelsim.analysis.intervals import mean_interval
from labelsim.analysis.methods import METHODS
from labelsim.engine.runner import Runner
from labelsim.planner.evidence import untested_levers
from labelsim.planner.finals import Finals
from labelsim.planner.space import Branch, Policy
from labelsim.planner.trials import order_of, play, under_rule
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
    "suggestion_weight": "show",
}
_MAIN_DEFAULTS = ("sensitivity", "difficulty", "feedback_step")
_MAIN_DEFAULTS_1 = ("sensitivity", "difficulty", "prevalence_weight")
_TIMING = ("seconds", "seconds_spread", "speedup", "break_hours")
_FEWEST, _FEWEST_PAIRED, _MOST = 2, 3, 30
"""Contests in a test, and in one that compares two policies."""
_STRICT_LEVEL = 0.011
_UNTESTED: dict[str, Any] = {"response": "probability", "feedback": True, "show": True}


class Parameter(NamedTuple):
    key: str
    value: float
    highest: float
    lowest: float

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    def lever(self, policy: Policy) -> str:
        return _LEVERS.get(self.name, policy.effort)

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
    assurance: float

    @property
    def breaks_limits(self) -> bool:
        """A strict test, since a plan is tested in many worlds."""
        held = self.outcomes["limits_held"]
        return bool(bdtr(held.sum(), len(held), self.assurance) < _STRICT_LEVEL)

    @property
    def survives(self) -> bool:
        return self.better is None and not self.breaks_limits


class Offer(NamedTuple):
    """What an untested lever would save, if people responded as the default crowd does."""

    lever: str
    policy: Policy
    saving: float
    parameter: Parameter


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


def bears_on(scenario: Scenario, policy: Policy, parameter: Parameter) -> bool:
    """Whether the parameter can change the labels or the spend under this policy."""
    rules = scenario.contest
    told = rules.told is not None or any(block.announce for block in rules.blocks)
    paid = rules.miss_weight != 1 or any(block.miss_weight for block in rules.blocks)
    taught = scenario.tasks.feedback or bool(policy.feedback and policy.gold_share)
    if parameter.name in FEEDBACK:
        return taught
    if parameter.name == "prevalence_weight":
        groups = [group.model_extra or {} for group in scenario.crowd.values()]
        return told or paid or (taught and any(group.get("learning_rate") for group in groups))
    if parameter.name == "payoff_weight":
        return paid
    if parameter.name == "suggestion_weight":
        return bool(policy.show)
    if parameter.name in SLIDER:
        return policy.response == "probability"
    if parameter.name in _TIMING:
        return rules.deadline is not None or scenario.costs.hour > 0
    return told or parameter.name != "told_weight"


def sensitivity_checks(
    scenario: Scenario,
    space: list[Branch],
    policy: Policy,
    parameters: list[Parameter],
    runner: Runner,
    contests: int,
) -> list[SensitivityCheck]:
    """Halve and double each parameter, and play the plan there in about so many `contests` in all.

    Where they are enough, so do the nearest choices on the lever that the parameter decides.
    """
    worlds = [
        (parameter, factor, _rivals(space, policy, parameter.lever(policy)))
        for parameter in parameters
        for factor in FACTORS
        if parameter.times(factor) != parameter.value
    ]
    if contests < _FEWEST_PAIRED * sum(1 + len(rivals) for *_, rivals in worlds):
        worlds = [(parameter, factor, []) for parameter, factor, _ in worlds]
    cells = sum(1 + len(rivals) for *_, rivals in worlds)
    each = range(np.clip(contests // max(cells, 1), _FEWEST, _MOST))
    orders = [
        order_of(scaled(scenario, parameter, factor), one.settings, each)
        for parameter, factor, rivals in worlds
        for one in (policy, *rivals)
    ]
    assurance = scenario.plan.assurance
    played, checks = map(under_rule, play(runner, orders)), []
    for parameter, factor, rivals in worlds:
        ours = next(played)
        savings = {rival: _clear_saving(ours, next(played), assurance) for rival in rivals}
        better = max(filter(savings.get, savings), key=savings.__getitem__, default=None)
        saving = savings[better] if better else np.nan
        checks.append(SensitivityCheck(parameter, factor, ours, better, saving, assurance))
    return checks


def offers(finals: Finals, branch: Branch, policy: Policy) -> list[Offer]:
    """The untested levers that clearly save something when added to the plan."""
    scenario = finals.scenario
    keys = untested_levers(scenario)
    variants = {
        lever: policy._replace(**{lever: value})
        for lever, value in _UNTESTED.items()
        if lever in keys and getattr(policy, lever) not in (value, None)
    }
    count = min(max(2 * finals.glance, _FEWEST_PAIRED), finals.contests)
    orders = [
        order_of(scenario, one.settings, range(count), branch.cuts) for one in variants.values()
    ]
    ours, found = finals.played[policy][:count], []
    for (lever, variant), own in zip(variants.items(), play(finals.runner, orders), strict=True):
        rules = range(len(branch.cuts))
        theirs = (under_rule(own, rule) for rule in rules)
        if saving := max(_clear_saving(ours, one, finals.assurance) for one in theirs):
            found.append(Offer(lever, variant, saving, _parameter(scenario, keys[lever][0])))
    return found


def _rivals(space: list[Branch], policy: Policy, lever: str) -> list[Policy]:
    """The plan with one lever moved a step each way."""
    if lever == "response":
        others = dict.fromkeys(branch.ladders["response"][0] for branch in space)
        usable = not METHODS[policy.method or ""].needs_slider
        return [policy._replace(response=r) for r in others if usable and r != policy.response]
    [branch] = (branch for branch in space if branch.holds(policy))
    return branch.moved(policy, lever, (-1, 1))


def _clear_saving(ours: pd.DataFrame, theirs: pd.DataFrame, assurance: float) -> float:
    """On the same contests. It is 0 unless they also keep the limits as well as ours."""
    saving, low, _ = mean_interval(ours["cost"] - theirs["cost"])
    as_safe = theirs["limits_held"].mean() >= min(ours["limits_held"].mean(), assurance)
    return saving if as_safe and low > 0 and saving > WORTH_CHANGING * ours["cost"].mean() else 0.0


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
