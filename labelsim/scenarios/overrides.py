"""Setting dotted keys, for `--set`, sweeps and fits."""

import tomllib
from collections.abc import Mapping
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from pydantic_core import to_jsonable_python

from labelsim.scenarios.errors import ScenarioError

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
    for key, value in overrides.items():
        _refuse_mistyped_group(key, groups)
        _assign(changed, key, to_jsonable_python(value, fallback=lambda array: array.tolist()))
        if isinstance(changed.get("sweep"), dict):
            changed["sweep"] = _without(changed["sweep"], key)
        draws = changed.get("uncertainty")
        for draw in draws if isinstance(draws, list) else ():
            if isinstance(draw, dict):
                draw.pop(key, None)
    return changed


def _assign(settings: Settings, key: str, value: Any) -> None:
    *path, last = key.split(".", 1) if key.startswith("sweep.") else key.split(".")
    node: Any = settings
    try:
        for part in path:
            node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
        node[int(last) if isinstance(node, list) else last.strip("\"'")] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise ScenarioError(f"{key}: {'.'.join(path)} has no entry {last!r} to set") from None


def _refuse_mistyped_group(key: str, groups: list[str]) -> None:
    """A slip in a group's name would otherwise add a whole new group."""
    section, name, *_ = [*key.split("."), ""]
    if section == "crowd" and name not in groups:
        for nearest in get_close_matches(name.lower(), groups, n=1, cutoff=0.8):
            raise ScenarioError(
                f"{key}: there is no group {name!r}; did you mean {nearest!r}? "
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
