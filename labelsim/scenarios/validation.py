"""Checking settings against a schema, and saying what is wrong in one sentence."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.overrides import Settings, overridden
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.section import Section

S = TypeVar("S", bound=Section)


def validated(
    schema: type[S], settings: Settings, prefix: str = "", beside: Iterable[str] = ()
) -> S:
    """`prefix` is where the table stands in the file, and `beside` the other keys that it takes."""
    try:
        return schema.model_validate(settings)
    except ValidationError as faults:
        fault = faults.errors()[0]
    place = [str(part) for part in fault["loc"]]
    key = prefix + ".".join(place)
    if fault["type"] == "extra_forbidden":
        siblings = [*_table_at(schema, place[:-1]).model_fields, *beside]
        for elsewhere in _keys(schema):
            if elsewhere.endswith(f".{place[-1]}"):
                raise ScenarioError(f"{key}: unknown key; did you mean {elsewhere!r}?")
        raise ScenarioError(f"{key}: {unknown('key', place[-1], siblings)}")
    if fault["type"] == "missing":
        raise ScenarioError(f"{key} is required")
    if fault["type"] == "value_error":
        raise ScenarioError(f"{key}: {fault['ctx']['error']}")
    if fault["type"] == "model_type" and place[:1] == ["crowd"]:
        raise ScenarioError(
            f"{key}: a crowd's keys belong to a group, as in crowd.people.{place[1]}"
        )
    if fault["type"] in ("model_type", "dict_type"):
        raise ScenarioError(f"{key} should be a table, such as [{key}], not {fault['input']!r:.60}")
    if key == "format":
        raise ScenarioError(
            f"format {fault['input']!r:.20} is unknown; upgrade labelsim to open it"
        )
    demand = fault["msg"].removeprefix("Input ")
    raise ScenarioError(f"{key}: {demand[0].lower()}{demand[1:]}, not {fault['input']!r:.60}")


def settings_of(scenario: Scenario) -> Settings:
    """The keys that were written or resolved, as TOML holds them."""
    return scenario.model_dump(exclude_unset=True, exclude_none=True)


def changed(scenario: Scenario, overrides: Mapping[str, Any]) -> Scenario:
    """The scenario with dotted keys set. Each is checked by itself, not against the others."""
    return validated(Scenario, overridden(settings_of(scenario), overrides))


def _table_in(annotation: Any) -> type[Section] | None:
    for candidate in (annotation, *get_args(annotation)):
        if type(candidate) is type(Section):
            return candidate
    return None


def _table_at(schema: type[Section], place: list[str]) -> type[Section]:
    for part in place:
        if part in schema.model_fields:
            schema = _table_in(schema.model_fields[part].annotation) or schema
    return schema


def _keys(schema: type[Section]) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        if table := _table_in(field.annotation):
            within = "crowd.people" if name == "crowd" else name
            yield from (f"{within}.{key}" for key in table.model_fields)
