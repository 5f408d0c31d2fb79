"""Reading a slider's answers as probabilities."""

import math
import re

import numpy as np
import pandas as pd

from labelsim.logs.cells import bad_cell, numbers
from labelsim.logs.errors import InputError

Scale = str | float | tuple[float, float]
"""The slider's two ends, as "1-5" or (1, 5), or its top end when it starts at 0."""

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


def probabilities(cells: pd.Series, scale: Scale | None, source: str) -> np.ndarray:
    values = numbers(cells, source)
    if scale is not None:
        low, high = scale_ends(scale)
        if not _in_percent(cells, values):
            values = (values - low) / (high - low)
    outside = (values < 0) | (values > 1)
    if outside.any():
        span = "0 to 1" if scale is None else f"the scale {low:g} to {high:g}"
        remedy = "Give the slider's ends with --scale, as in --scale 0-100."
        raise bad_cell(cells, outside, source, f"is outside {span}. {remedy}")
    return values


def check_direction(label: np.ndarray, probability: np.ndarray, name: object, source: str) -> None:
    """Refuse a slider that runs the other way, or that rates confidence in the chosen class."""
    negative = label == 0
    count = np.count_nonzero(negative)
    if count >= 10 and np.count_nonzero(negative & (probability > 0.5)) > 0.8 * count:
        raise InputError(
            f"{source}: most negative answers have column {name!r} above its midpoint, so it is "
            "not the probability of the positive class. Check --positive, reverse the scale (as "
            "in --scale 1-0), or, if it is confidence in the chosen answer, leave the column out."
        )


def _in_percent(cells: pd.Series, values: np.ndarray) -> bool:
    """Cells such as `80%` carry their own scale; `numbers` allows only zeros to lack the sign."""
    return str(cells.iloc[int(np.argmax(np.abs(values) > 0))]).rstrip().endswith("%")
