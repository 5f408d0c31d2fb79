"""Finding the image behind each row of a table of labels."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
import pandas as pd

from labelsim.logs.cells import bad_cell, find_column, known_column, numbers, quoted, text
from labelsim.logs.errors import InputError
from labelsim.logs.images import ImageList
from labelsim.logs.sources import Source, open_table


def read_image_labels(labels: Source, images: ImageList) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `images` that have a label, ascending, and the probability of each.

    `labels` has the columns `task` and `probability`, as `aggregate` writes them.
    """
    source = "The labels table" if isinstance(labels, pd.DataFrame) else str(labels)
    table = open_table(labels, source, ("task", "probability"))
    tasks = text(table[known_column(table, "task", "file") or find_column(table, "task", source)])
    cells = table[
        known_column(table, "probability", "label") or find_column(table, "probability", source)
    ]
    probability = numbers(cells, source)
    if (outside := (probability < 0) | (probability > 1)).any():
        raise bad_cell(cells, outside, source, "is not a probability. Use 0 to 1.")
    labelled = ~np.isnan(probability)
    if not labelled.any():
        raise InputError(f"{source} has no labels. Give the file that `labelsim aggregate` wrote.")
    rows = _image_rows(tasks[labelled], images, source)
    order = rows.argsort()
    return rows[order], probability[labelled][order]


def _image_rows(tasks: pd.Series, images: ImageList, source: str) -> np.ndarray:
    named: dict[str, set[int]] = defaultdict(set)
    column = known_column(images.cells, "task")
    for row, name in enumerate(images.cells[column] if column else images.names):
        for spelling in [name] if column else _spellings(name):
            named[spelling].add(row)
    matches = [
        next((named[spelling] for spelling in _endings(task) if spelling in named), set())
        for task in tasks
    ]
    counts = np.array([len(rows) for rows in matches])
    remedy = "Name each task by its image's file, or give a CSV list of images a task column."
    if (counts == 0).any():
        raise bad_cell(
            tasks,
            counts == 0,
            source,
            f"matches no image in {images.source}, such as {quoted(images.names[0])} "
            f"({(counts == 0).sum():,} of {len(tasks):,} tasks do not). {remedy}",
        )
    if (counts > 1).any():
        raise bad_cell(tasks, counts > 1, source, f"matches several images. {remedy}")
    rows = pd.Series([min(rows) for rows in matches])
    if (again := rows.duplicated().to_numpy()).any():
        raise bad_cell(
            tasks,
            again,
            source,
            "labels an image a second time. Give one row for each, as `labelsim aggregate` does.",
        )
    return rows.to_numpy()


def _spellings(file: str) -> Iterator[str]:
    """A task may leave out an image's folders and its suffix."""
    for ending in _tails(file):
        yield from (ending, ending.removesuffix(PurePosixPath(ending).suffix))


def _endings(task: str) -> Iterator[str]:
    """A task may also be an image's address, or carry the apostrophe that guards a spreadsheet."""
    yield from (task, task.removeprefix("'"))
    yield from _tails(unquote(task.partition("?")[0]) if "://" in task else task)


def _tails(path: str) -> Iterator[str]:
    parts = path.replace("\\", "/").split("/")
    return ("/".join(parts[first:]) for first in range(len(parts)))
