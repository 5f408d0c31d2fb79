"""Setting dotted keys, for `--set`, sweeps and fits."""

import tomllib
from collections.abc import Container, Mapping
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from pydantic_core import to_jsonable_python

from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.presets import preset_values

Settings = dict[str, Any]
"""A scenario as TOML holds it, before it is checked."""


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE` with a TOML value. A shell strips quotes, so a bare word is text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals or not value:
        raise ScenarioError(f"--set {text}: write KEY=VALUE, such as gold.prevalence=0.5")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        if value.startswith(("[", "{", '"', "'")):
            example = """--set 'labels.methods=["mean", "pooled"]'"""
            raise ScenarioError(
                f"--set {key}: not a TOML value; quote it as in {example}"
            ) from None
        return key, value


def linked_keys(axis: str) -> list[str]:
    """The keys that one entry of `[sweep]` moves together."""
    return [key.strip() for key in axis.split(",")]


def overridden(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """A copy with the keys set. A key that is set is no longer swept, and no longer uncertain."""
    changed = deepcopy(settings)
    groups = list(changed["crowd"]) if isinstance(changed.get("crowd"), dict) else ["people"]
    plain = to_jsonable_python(dict(overrides), fallback=_plain)
    for key, value in plain.items():
        _refuse_mistyped_group(key, groups, plain if "crowd" in settings else None)
        _assign(changed, key, value)
        if isinstance(changed.get("sweep"), dict):
            changed["sweep"] = _without(changed["sweep"], key)
        draws = changed.get("uncertainty")
        for draw in draws if isinstance(draws, list) else ():
            for uncertain in list(draw) if isinstance(draw, dict) else ():
                if f"{uncertain}.".startswith(f"{key}."):
                    del draw[uncertain]
    return changed


def dotted(table: Settings, whole: Container[str] = (), prefix: str = "") -> Settings:
    """Nested tables as dotted keys, except for empty ones and those named in `whole`."""
    keys: Settings = {}
    for name, value in table.items():
        key = prefix + name
        opened = isinstance(value, dict) and value and key not in whole
        keys |= dotted(value, whole, f"{key}.") if opened else {key: value}
    return keys


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ScenarioError(
            f"{value!r:.60} cannot be a setting; use numbers, text, lists or tables"
        )
    return value.tolist()


def _assign(settings: Settings, key: str, value: Any) -> None:
    *path, last = key.split(".", 1) if key.startswith("sweep.") else key.split(".")
    node: Any = settings
    try:
        for part in path:
            node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
        other_model = last == "model" and value != "signal-detection"
        if path[:1] == ["crowd"] and (last == "preset" or other_model):
            _forget_preset(node, settings.get("format"))
        node[int(last) if isinstance(node, list) else last.strip("\"'")] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise ScenarioError(f"{key}: {'.'.join(path)} has no entry {last!r} to set") from None


def _forget_preset(group: Settings, file_format: int | None) -> None:
    """Drop what a group's preset filled in, which would otherwise outrank its next one."""
    for key, value in preset_values(group.pop("preset", None), file_format).items():
        if group.get("model", "signal-detection") == "signal-detection" and group.get(key) == value:
            del group[key]


def _refuse_mistyped_group(key: str, groups: list[str], beside: Settings | None) -> None:
    """A slip in a name would add a whole new group, so one that joins others needs a count."""
    section, name, inner, *_ = [*key.split("."), "", ""]
    if section != "crowd" or not inner or name in groups:
        return
    nearest = get_close_matches(name.lower(), groups, n=1, cutoff=0.8)
    if nearest or (
        beside is not None and not {"crowd", f"crowd.{name}", f"crowd.{name}.count"} & set(beside)
    ):
        raise ScenarioError(
            f"{key}: there is no group {name!r}; did you mean {[*nearest, *groups, name][0]!r}? "
            f"To add a group, write [crowd.{name}] in the file"
        )


def _without(sweep: Settings, key: str) -> Settings:
    kept = {}
    for axis, steps in sweep.items():
        keys = linked_keys(axis)
        if key not in keys:
            kept[axis] = steps
        elif len(keys) > 1:
            refuse_ragged(axis, steps)
            others = [place for place, other in enumerate(keys) if other != key]
            rest = [[step[place] for place in others] for step in steps]
            rest = [step for number, step in enumerate(rest) if step not in rest[:number]]
            kept[", ".join(keys[place] for place in others)] = (
                rest if len(others) > 1 else [step[0] for step in rest]
            )
    return kept


def refuse_ragged(axis: str, steps: Any) -> None:
    width = len(linked_keys(axis))
    if not isinstance(steps, list) or any(
        not isinstance(step, list) or len(step) != width for step in steps
    ):
        raise ScenarioError(f"sweep {axis!r}: give a list of {width} values for each step")
