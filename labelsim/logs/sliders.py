"""Reading a slider's answers as probabilities."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from labelsim.logs.cells import bad_cell, text
from labelsim.logs.class_spellings import NOTHING, class_key, means_no_answer
from labelsim.logs.errors import InputError
from labelsim.logs.numerals import numbers
from labelsim.logs.options import option
from labelsim.logs.ticks import UNTICKED

Scale = str | float | tuple[float, float]
"""The slider's two ends, as "1-5" or (1, 5), or its top end when it starts at 0."""

_DISAGREEMENTS = 3
_END = r"\s*(-?\d*\.?\d+)\s*"


def scale_ends(scale: Scale) -> tuple[float, float]:
    written = ":".join(map(str, scale)) if isinstance(scale, tuple | list) else str(scale)
    ends = re.fullmatch(rf"(?:{_END}(?:-|:|,|\.\.|to))?{_END}", written[:100])
    low, high = (float(ends[1] or 0), float(ends[2])) if ends else (math.nan, math.nan)
    if not abs(high - low) > 0:
        raise InputError(
            f"--scale {scale!r} is not a range. Give the slider's two ends, surely negative "
            "first, as in 0-100 or 1-5."
        )
    return low, high


def probabilities(
    cells: pd.Series, scale: Scale | None, skip: Collection[str], source: str
) -> np.ndarray:
    """NaN for a blank, and for the words and codes that mean no answer."""
    try:
        values = numbers(_without(skip, cells) if skip else cells, source)
    except InputError:
        cells = _without(skip, cells)
        values = numbers(cells, source)
    if scale is not None:
        low, high = scale_ends(scale)
        if not _in_percent(cells, values):
            values = (values - low) / (high - low)
    outside = (values < 0) | (values > 1)
    if outside.any():
        span = "0 to 1" if scale is None else f"the scale {low:g} to {high:g}"
        remedy = "Give the slider's ends, as in --scale 0-100, or a code for no answer with --skip."
        raise bad_cell(cells, outside, source, f"is outside {span}. {remedy}")
    return values


def _without(skip: Collection[str], cells: pd.Series) -> pd.Series:
    written, words = text(cells), {*map(class_key, skip), *NOTHING, UNTICKED}
    keys = {value: class_key(value) for value in written.unique()}
    skipped = [value for value, key in keys.items() if key in words or means_no_answer(key)]
    return written.mask(written.isin(skipped), "")


def check_direction(label: np.ndarray, probability: np.ndarray, name: object, source: str) -> None:
    """Refuse a slider that runs the other way, or that rates confidence in the chosen class."""
    negative = label == 0
    count = np.count_nonzero(negative)
    if count >= 10 and np.count_nonzero(negative & (probability > 0.5)) > 0.8 * count:
        raise InputError(
            f"{source}: most negative answers have column {name!r} above its midpoint, so it is "
            "not the probability of the positive class. Check --positive, reverse the scale (as "
            "in --scale 1-0), or, if it is confidence in the chosen answer, add "
            + option("ignore", name)
        )


def describes_task(task: np.ndarray, label: np.ndarray, probability: np.ndarray) -> bool:
    """Whether people who disagree on a task still share one number, as with a model's score."""

    def unlike(values: np.ndarray, rows: slice) -> int:
        one = np.zeros(task[rows].max(initial=0) + 2, values.dtype)
        one[task[rows]] = values[rows]
        return int(np.count_nonzero(np.abs(one[task[rows]] - values[rows]) > 0))

    if (blank := np.isnan(probability)).any():
        task, label, probability = task[~blank], label[~blank], probability[~blank]
    # The first rows nearly always settle it, which spares a long log the work.
    varies = any(unlike(probability, rows) for rows in (slice(100_000), slice(None)))
    return not varies and unlike(label, slice(None)) >= _DISAGREEMENTS


def _in_percent(cells: pd.Series, values: np.ndarray) -> bool:
    """Cells such as `80%` carry their own scale; `numbers` allows only zeros to lack the sign."""
    return str(cells.iloc[int(np.argmax(np.abs(values) > 0))]).rstrip().endswith("%")
