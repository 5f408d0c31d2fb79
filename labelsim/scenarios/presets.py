"""Ready-made crowds of signal-detection annotators. `field` is the default crowd."""

import tomllib
from importlib.resources import files

PRESETS: dict[str, dict[str, float]] = tomllib.loads(
    files("labelsim.scenarios").joinpath("presets.toml").read_text(encoding="utf-8")
)
