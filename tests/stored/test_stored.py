"""Files as a release wrote them. They are never regenerated: every later release must open them."""

import tomllib
from pathlib import Path

import pytest

import labelsim
from labelsim.scenarios.overrides import dotted

STORED = sorted(Path(__file__).parent.glob("format-*/*.toml"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_scenario_opens_whole(path):
    written = dotted(tomllib.loads(path.read_text(encoding="utf-8")))
    loaded = dotted(labelsim.load_scenario(path).model_dump(exclude_none=True))
    assert {key: loaded[key] for key in written} == written
