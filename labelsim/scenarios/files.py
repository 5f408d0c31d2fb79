"""Scenario files: the built-in ones, reading a user's, and writing one back."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w

from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.formats import unstated_format
from labelsim.scenarios.overrides import Settings, dotted, linked_keys, overridden
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import validated

MAX_BYTES = 2_000_000
MAX_NESTING = 8
PATH_KEYS = ("tasks.table", "tasks.images", "model.weights")


def built_in() -> dict[str, str]:
    """The text of each built-in scenario, whose first line says what it is for."""
    found = files("labelsim.scenarios").joinpath("builtin").iterdir()
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(found, key=lambda file: file.name)
    }


def read_scenario(source: str | Path, overrides: Mapping[str, Any]) -> Scenario:
    """Paths in the file start from its folder, and those in `overrides` from the current one."""
    path = Path(source)
    if path.suffix.lower() in (".csv", ".tsv", ".json", ".parquet"):
        raise ScenarioError("a scenario is a TOML file; `labelsim fit` makes one from a log")
    try:
        text = _text(path)
    except UnicodeDecodeError:
        raise ScenarioError("this is not UTF-8 text; save the scenario as UTF-8") from None
    try:
        settings = tomllib.loads(text)
    except ValueError as fault:
        raise ScenarioError(
            f"this is not valid TOML: {fault}. Text needs straight quotes, decimals a point, "
            "and a Windows path single quotes or forward slashes"
        ) from None
    except RecursionError:
        raise ScenarioError(f"values are nested more than {MAX_NESTING} deep") from None
    _refuse_deep(settings)
    stated = overrides.get("format", settings.get("format"))
    settings["format"] = unstated_format(settings, overrides) if stated is None else stated
    settings = overridden(_anchored(_flat_sweep(settings), path.parent), overrides)
    settings = _anchored(_flat_sweep(settings), Path.cwd())
    if "crowd" not in settings and isinstance(settings.get("sweep"), dict):
        swept = [key.split(".") for axis in settings["sweep"] for key in linked_keys(axis)]
        if named := [key[1] for key in swept if key[0] == "crowd" and len(key) > 2]:
            overridden(settings, {f"crowd.{name}.count": 1 for name in named})  # refuses a slip
            settings["crowd"] = {name: {} for name in named}
    return validated(Scenario, settings)


def scenario_text(scenario: Scenario) -> str:
    """TOML that `read_scenario` turns back into the same scenario."""
    settings = scenario.model_dump(exclude_none=True)
    for optional in ("sweep", "uncertainty", "undetermined"):
        if not settings[optional]:
            del settings[optional]
    return tomli_w.dumps(settings)


def input_paths(scenario: Scenario) -> dict[str, Path]:
    """The files and folders that a scenario names, by key."""
    named = {}
    for key in PATH_KEYS:
        section, name = key.split(".")
        value = getattr(getattr(scenario, section), name, None)
        if value is not None and Path(value).is_absolute():
            named[key] = Path(value)
    return named


def _text(path: Path) -> str:
    if path.is_file():
        if path.stat().st_size > MAX_BYTES:
            raise ScenarioError(f"a scenario file may hold at most {MAX_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    if str(path) in (texts := built_in()):
        return texts[str(path)]
    raise ScenarioError(f"no such file, and {unknown('built-in scenario', path.stem, texts)}")


def _refuse_deep(value: Any, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise ScenarioError(f"values are nested more than {MAX_NESTING} deep")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _refuse_deep(inner, depth + 1)


def _flat_sweep(settings: Settings) -> Settings:
    """TOML reads an unquoted `gold.prevalence` under `[sweep]` as a nested table."""
    if isinstance(settings.get("sweep"), dict):
        settings["sweep"] = dotted(settings["sweep"])
    return settings


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchor(key: str, value: Any) -> Any:
        if key not in PATH_KEYS or not isinstance(value, str) or "\0" in value:
            return value
        path = folder / Path(value.replace("\\", "/")).expanduser()
        # A bare word that names no file is a bundled table or model.
        return str(path.resolve()) if path.suffix or "/" in value or path.exists() else value

    for key in PATH_KEYS:
        section, name = key.split(".")
        if isinstance(settings.get(section), dict) and name in settings[section]:
            settings[section][name] = anchor(key, settings[section][name])
    sweep = settings.get("sweep")
    for axis, steps in sweep.items() if isinstance(sweep, dict) else ():
        keys = linked_keys(axis)
        for number, step in enumerate(steps if isinstance(steps, list) else ()):
            if len(keys) == 1:
                steps[number] = anchor(axis, step)
            elif isinstance(step, list) and len(step) == len(keys):
                steps[number] = list(map(anchor, keys, step))
    return settings
