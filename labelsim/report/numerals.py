"""Numbers as they stand in sentences and tables."""

import math


def percent(rate: float) -> str:
    if math.isnan(rate):
        return "an unknown share"
    return f"{rate:.2%}" if 0 < rate < 0.00995 else f"{rate:.1%}"


def share(value: float) -> str:
    """A share that was set and not measured, so it keeps its digits."""
    return f"{100 * value:.4g}%"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def count(expected: float) -> str:
    """An expected number of tasks. A small one keeps a decimal, so as not to read as none."""
    return f"{expected:.1f}" if 0.05 <= expected < 0.95 else f"{expected:,.0f}"


def count_of(expected: float, noun: str) -> str:
    return f"{count(expected)} {noun}{'s' * (count(expected) != '1')}"


def count_between(expected: float, low: float, high: float) -> str:
    """With its range, unless that is unknown or the count is certain."""
    if math.isnan(expected):
        return ""
    return f"{count(expected)} ({low:,.0f} to {high:,.0f})" if low < high else count(expected)


def cell(value: object) -> str:
    """A table cell as people read it."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 100 or value.is_integer() else f"{value:.3f}"
    return str(value)
