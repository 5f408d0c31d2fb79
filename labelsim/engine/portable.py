"""A scenario's input files under names that mean the same on any machine."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from labelsim.engine.tasks.images import labelled_images
from labelsim.scenarios.files import input_paths
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import changed

Contents = dict[str, Path | bytes]
"""What to lay under each relative name."""


class Portable(NamedTuple):
    paths: dict[str, str]
    """The relative name for each key that names a file."""
    settings: dict[str, Any]

    def laid_in(self, folder: Path, scenario: Scenario) -> Scenario:
        copies = {key: folder / name for key, name in self.paths.items()}
        return changed(scenario, self.settings | copies)


def portable(scenario: Scenario) -> tuple[Portable, Contents]:
    """Images are listed anew, since the user's list or folder may lead anywhere on this machine."""
    files = {key: path for key, path in input_paths(scenario).items() if key != "tasks.images"}
    paths = {key: _name(file) for key, file in files.items()}
    contents: Contents = {paths[key]: file for key, file in files.items()}
    if scenario.tasks.images is None:
        return Portable(paths, {}), contents
    images, truth = labelled_images(scenario)
    names = list(map(_name, images.files))
    table = pd.DataFrame({"file": names, "truth": truth, "group": images.groups()})
    settings: dict[str, Any] = {"tasks.positive": [1]}
    if scenario.tasks.difficulty is not None:
        # Only their order counts, and ranks are written exactly.
        table["difficulty"] = pd.factorize(images.scores(scenario.tasks.difficulty), sort=True)[0]
        settings["tasks.difficulty"] = "difficulty"
    listing = table.to_csv(index=False).encode()
    paths["tasks.images"] = f"{_digest(listing)}.csv"
    contents.update(zip(names, images.files, strict=True))
    return Portable(paths, settings), contents | {paths["tasks.images"]: listing}


def _name(file: Path) -> str:
    return f"{_digest(bytes(file.parent))}/{file.name}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
