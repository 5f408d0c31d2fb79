"""A user's images: a CSV file that lists them, or a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import BLANK, NO_VALUE, bad_cell, known_column, listed, quoted, suggestion
from labelsim.logs.class_spellings import class_key, evident_positives, near_positives
from labelsim.logs.delimited import find_column, numbers, read_cells
from labelsim.logs.errors import InputError
from labelsim.logs.ticks import ClassColumn

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp")
MOST_IMAGES = 1_000_000

# What operating systems and annotation tools leave beside images.
_NOT_IMAGES = (
    *("", ".db", ".ini", ".txt", ".md", ".html", ".zip", ".py", ".ipynb", ".safetensors"),
    *(".csv", ".tsv", ".xlsx", ".parquet", ".json", ".xml", ".toml", ".yaml"),
)
_FILE = ("file", "filename", "path", "filepath", "image")
_TRUTH = ("truth", "label", "class")


@dataclass(frozen=True)
class ImageList:
    source: Path
    files: list[Path]
    names: list[str]
    """Each file as the list spells it, or its path within the folder."""
    cells: pd.DataFrame
    """The list's columns as text. A folder has one, `truth`: the subfolder that holds each file."""

    def truth(self, positive: Sequence[object], option: str) -> np.ndarray:
        """0 or 1 for each image. `option` is how the user names the positive classes."""
        source = str(self.source)
        cells = self.cells[
            known_column(self.cells, *_TRUTH) or find_column(self.cells, "truth", source)
        ]
        column = ClassColumn.read(cells, source)
        if (blank := column.binary(set()) == BLANK).any():
            if self.source.is_dir():
                raise InputError(
                    f"{self.files[blank.argmax()]} is in no class's folder. "
                    f"Give {source} one folder per class, and move each image into one."
                )
            raise bad_cell(cells, blank, source, "is no class. Fill it in, or remove the row.")
        classes = listed(sorted(column.spellings.values()))
        if len(column.spellings) < 2:
            raise InputError(f"{source} has only the class {classes}. Add images of the other.")
        for name in positive:
            if class_key(name) not in column.spellings:
                raise InputError(
                    f"{source} has no class {quoted(name)}. "
                    f"{suggestion(str(name), column.spellings.values())}"
                    f"Choose {option} from {classes}."
                )
        keys = list(map(class_key, positive)) or evident_positives(list(column.spellings))
        if not keys:
            raise InputError(
                f"{source}: cannot tell which of {classes} is the positive class. "
                f"Name it with {option}; the others then count as negative."
            )
        for pair in near_positives(column.spellings, keys).items():
            stray, like = (quoted(column.spellings[key]) for key in pair)
            raise InputError(
                f"{source}: {stray} would count as negative, but differs from {like} only in "
                f"marks or spaces. Correct it, add it to {option}, or give it a name of its own."
            )
        truth = column.binary(set(keys))
        if truth.all():
            raise InputError(f"{source}: every class is positive. Remove one from {option}.")
        return truth

    def groups(self) -> np.ndarray:
        """A code for each image, shared within a `group`. An image without one stands alone."""
        own = np.arange(len(self.files))
        column = known_column(self.cells, "group")
        if column is None:
            return own
        names = self.cells[column].str.casefold()
        return np.where(names.isin(NO_VALUE), own, len(own) + pd.factorize(names)[0])

    def scores(self, name: str) -> np.ndarray:
        """A column with a number for every image."""
        if self.source.is_dir():
            raise InputError(
                f"{self.source} is a folder, so it has no column {name!r}. "
                "List the images in a CSV file that has."
            )
        cells = self.cells[find_column(self.cells, name, self.source)]
        values = numbers(cells, self.source)
        if np.isnan(values).any():
            raise bad_cell(cells, np.isnan(values), self.source, "is blank. Give it a number.")
        return values


def read_images(source: str | Path) -> ImageList:
    """The images in a folder and its subfolders, in a CSV file's `file` column, or just one."""
    source = Path(source)
    if source.is_dir():
        return _in_folder(source)
    if source.suffix.lower() in SUFFIXES:
        limits.check_file(source, limits.TABLE_BYTES)
        return ImageList(source, [source], [str(source)], pd.DataFrame(index=[0]))
    return _in_table(source)


def _in_folder(folder: Path) -> ImageList:
    names = sorted(_names_under(folder))
    if not names:
        raise InputError(f"{folder} holds no images. They must end in {listed(SUFFIXES)}.")
    limits.check_size(len(names), MOST_IMAGES, "images", folder)
    classes = pd.DataFrame({"truth": [name.partition("/")[0] * ("/" in name) for name in names]})
    return ImageList(folder, [folder / name for name in names], names, classes)


def _names_under(folder: Path) -> list[str]:
    names: list[str] = []
    for entry in folder.iterdir():
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if entry.is_dir():
            if not (entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve())):
                names += (f"{entry.name}/{name}" for name in _names_under(entry))
        elif entry.suffix.lower() in SUFFIXES:
            limits.check_file(entry, limits.TABLE_BYTES)
            names.append(entry.name)
        elif entry.suffix.lower() not in _NOT_IMAGES:
            raise InputError(
                f"{entry} is not a kind of image that can be read. "
                "Save it as PNG or JPEG, or move it out of the folder."
            )
    return names


def _in_table(path: Path) -> ImageList:
    table = read_cells(path, (*_FILE, *_TRUTH, "group", "task"))
    cells = table[known_column(table, *_FILE) or find_column(table, "file", path)]
    if table.empty:
        raise InputError(f"{path} lists no images. Add a row for each.")
    limits.check_size(len(table), MOST_IMAGES, "images", path)
    names = cells.tolist()
    files = [path.parent / name.replace("\\", "/") for name in names]
    if (missing := np.array([not file.is_file() for file in files])).any():
        raise bad_cell(
            cells,
            missing,
            path,
            f"names no file ({missing.sum():,} of {len(files):,} rows do not). "
            f"Write each path from {path.parent.resolve()}.",
        )
    if (again := pd.Series(files).duplicated().to_numpy()).any():
        raise bad_cell(cells, again, path, "is listed twice. Keep one row for each image.")
    return ImageList(path, files, names, table)
