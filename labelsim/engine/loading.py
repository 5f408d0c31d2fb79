"""Loading a scenario: filling in what it leaves unsaid, and checking every arm before any runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labelsim.agents import ANNOTATORS
from labelsim.engine.checks import check
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.files import read_scenario
from labelsim.scenarios.overrides import Settings, dotted
from labelsim.scenarios.presets import PRESETS, preset_values
from labelsim.scenarios.schema import USUAL_GOLD, USUAL_TASKS, Group, Scenario
from labelsim.scenarios.sweeps import Arm, combinations, describe, swept_keys
from labelsim.scenarios.validation import changed, settings_of, validated

ScenarioSource = Scenario | str | Path

_WITHOUT_DATA = {"tasks": USUAL_TASKS, "gold": USUAL_GOLD}


def load_scenario(
    path_or_name: ScenarioSource, overrides: Mapping[str, Any] | None = None
) -> Scenario:
    """Load a scenario file or a built-in scenario, with dotted keys set by `overrides`.

    Raises ScenarioError, naming the key and the remedy, if any of its arms is at fault.

    >>> scenario = labelsim.load_scenario("feedback-prevalence", {"tasks.prevalence": 0.05})
    """
    with blamed_on(file_or_name(path_or_name)):
        if isinstance(path_or_name, Scenario):
            scenario = changed(path_or_name, overrides or {})
        else:
            scenario = read_scenario(path_or_name, overrides or {})
        scenario = resolved(scenario)
        first = arms_of(scenario)[0].scenario
        with blamed_on("uncertainty"):
            for draw in scenario.uncertainty:
                resolved(with_draw(first, draw))
            return _edits_certain(scenario)


def file_or_name(source: ScenarioSource) -> str | None:
    return None if isinstance(source, Scenario) else str(source)


def with_draw(scenario: Scenario, draw: Mapping[str, float]) -> Scenario:
    """The scenario at one plausible set of its uncertain values."""
    if scenario.tasks.periods:
        draw = {key: value for key, value in draw.items() if key != "tasks.prevalence"}
    return changed(scenario.model_copy(update={"uncertainty": []}), draw)


def _edits_certain(scenario: Scenario) -> Scenario:
    """A fitted value that was edited in the file must not be replaced by the fit's draws."""
    if not scenario.uncertainty:
        return scenario
    as_written = with_draw(scenario, {})
    edited = {
        key
        for key, estimate in scenario.uncertainty[0].items()
        if with_draw(scenario, {key: estimate}).model_dump() != as_written.model_dump()
    }
    draws = [{key: draw[key] for key in draw if key not in edited} for draw in scenario.uncertainty]
    return scenario.model_copy(update={"uncertainty": draws})


def as_scenario(source: ScenarioSource, overrides: Mapping[str, Any] | None = None) -> Scenario:
    if isinstance(source, Scenario) and not overrides:
        return source
    return load_scenario(source, overrides)


def arms_of(scenario: Scenario) -> list[Arm]:
    """Every arm, resolved and checked."""
    arms = []
    written = {*scenario.model_fields_set, *(f"crowd.{name}" for name in scenario.crowd)}
    # Votes that cost nothing would always win.
    by_votes = "labels.votes" in swept_keys(scenario) and scenario.costs.paid_answers is None
    charged = {"costs.paid_answers": "used"} if by_votes else {}
    for settings in combinations(scenario):
        with blamed_on(f"arm {describe(settings)}" if settings else None):
            # A swept table changes only the keys that it names.
            keys = dotted(settings, whole=("crowd", "tasks.levels"))
            keys = {key: value for key, value in keys.items() if value != {} or key not in written}
            arms.append(Arm(settings, arm_scenario(scenario, charged | keys)))
    return arms


def arm_scenario(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """One contest's resolved and checked scenario: dotted keys set, and no sweep."""
    arm = resolved(changed(scenario, {"sweep": {}, **settings}))
    check(arm)
    return arm


def resolved(scenario: Scenario) -> Scenario:
    """Fill in the defaults that depend on other keys, unless a sweep changes those keys."""
    settings, swept = settings_of(scenario), set(swept_keys(scenario))
    if not scenario.tasks.from_data and not swept & {"tasks", "tasks.table", "tasks.images"}:
        for section, defaults in _WITHOUT_DATA.items():
            settings[section] = defaults | settings.get(section, {})
    if periods := scenario.tasks.periods:
        if "tasks.prevalence" in swept:
            raise ScenarioError("tasks.periods replaces tasks.prevalence; sweep the periods")
        if not swept & {"tasks", "tasks.periods"}:
            settings["tasks"]["prevalence"] = sum(periods) / len(periods)
    if scenario.active is not None and scenario.contest.routing == "open":
        settings.setdefault("contest", {})["routing"] = "fixed"
    groups = settings.setdefault("crowd", {name: {} for name in scenario.crowd})
    for name, group in scenario.crowd.items():
        if not swept & {f"crowd.{name}", f"crowd.{name}.model", f"crowd.{name}.preset"}:
            groups[name] |= _model_settings(name, group, scenario.format)
    return validated(Scenario, settings)


def _model_settings(name: str, group: Group, file_format: int) -> Settings:
    with blamed_on(f"crowd.{name}"):
        schema = getattr(ANNOTATORS[group.model], "Settings", None)
        if schema is None:
            raise ScenarioError(
                f"model {group.model!r} needs a `Settings` class; see docs/how-to/extend.md"
            )
        if group.preset is not None and group.preset not in PRESETS:
            raise ScenarioError(unknown("preset", group.preset, PRESETS))
    given = group.model_extra or {}
    if group.model == "signal-detection" or group.preset is not None:
        given = preset_values(group.preset, file_format) | given
    own = validated(schema, given, f"crowd.{name}.", beside=Group.model_fields)
    return own.model_dump(exclude_none=True)


@contextmanager
def blamed_on(place: str | None) -> Iterator[None]:
    """Start the message of a ScenarioError with where it arose."""
    try:
        yield
    except ScenarioError as fault:
        raise ScenarioError(f"{place}: {fault}" if place else str(fault)) from None
