"""The format of a scenario file that does not state one, as the first release's did not."""

from collections.abc import Iterator, Mapping
from typing import Any

from labelsim.scenarios.overrides import Settings, linked_keys
from labelsim.scenarios.presets import FORMAT_1, PRESETS
from labelsim.scenarios.schema import FORMAT, Group, Scenario

_OLD_KEYS = {table: keys.split() for table, keys in FORMAT_1["keys"].items()}
_OLD_VALUES = ("format", "name", "seed", "replicates", "uncertainty", "undetermined")


def unstated_format(settings: Settings, overrides: Mapping[str, Any]) -> int:
    """1, unless the file is empty or the first release would have refused one of the keys."""
    if not settings:
        return FORMAT
    paths = [*_paths([], settings), *_paths([], dict(overrides))]
    # Another annotator model's own keys may have any name.
    other_models = any(
        path[0] == "crowd" and path[2:] == ["model"] and value != "signal-detection"
        for path, value in paths
    )
    group_keys = {*Group.model_fields, *(() if other_models else PRESETS["field"])}
    return FORMAT if any(_is_new(path, group_keys) for path, _ in paths) else 1


def _paths(path: list[str], value: Any) -> Iterator[tuple[list[str], Any]]:
    """Every key with its value, as if each swept value were set and each list were one item."""
    if path:
        yield path, value
    if isinstance(value, list):
        for item in value:
            yield from _paths(path, item)
    elif isinstance(value, dict):
        for axis, inner in value.items():
            keys = linked_keys(str(axis))
            # Which of the linked keys a swept table belongs to is left open, so it is not read.
            for key in keys:
                parts = [part for part in key.split(".") if path or part != "sweep"]
                yield from _paths([*path, *parts], inner if len(keys) == 1 else None)


def _is_new(path: list[str], group_keys: set[str]) -> bool:
    table, *inner = path
    if table not in _OLD_KEYS:
        return table in Scenario.model_fields and table not in _OLD_VALUES
    if table == "crowd":
        return any(key in group_keys and key not in _OLD_KEYS[table] for key in inner[1:2])
    if inner[:1] == ["blocks"]:
        table, inner = "blocks", [key for key in inner[1:] if not key.isdigit()]
    return any(key not in _OLD_KEYS[table] for key in inner[:1])
