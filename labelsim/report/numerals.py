"""Numbers as they stand in sentences."""

import math


def percent(rate: float) -> str:
    if math.isnan(rate):
        return "an unknown share"
    return f"{rate:.2%}" if 0 < rate < 0.01 else f"{rate:.1%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"
