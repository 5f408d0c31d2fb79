"""Ready-made crowds of signal-detection annotators. `field` is the default crowd."""

import tomllib
from importlib.resources import files
from typing import Any


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("labelsim.scenarios").joinpath(name).read_text(encoding="utf-8"))


PRESETS: dict[str, dict[str, float]] = _read("presets.toml")
FORMAT_1 = _read("format1.toml")


def preset_values(preset: str | None, file_format: int | None) -> dict[str, float]:
    """Every setting of a ready-made crowd, as scenarios of that format know it."""
    presets = FORMAT_1["presets"] if file_format == 1 else PRESETS
    return PRESETS["field"] | presets["field"] | presets.get(preset or "field", {})
