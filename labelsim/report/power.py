"""The size of an experiment, in sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelsim.analysis.power import MOST
from labelsim.report.decision import Decision
from labelsim.report.names import described, keyed_method
from labelsim.scenarios.sweeps import Arm

_METRICS = {
    "miss_rate": "miss rate",
    "false_alarm_rate": "false-alarm rate",
    "ece": "calibration error",
    "brier": "Brier score",
    "auc": "AUC",
    "cost": "total cost",
}
CAVEAT = (
    "The differences are simulated. If the real one is half as large, the experiment must be about "
    "four times the size."
)


def findings(sizes: pd.DataFrame, arms: Sequence[Arm], target: float, alpha: float) -> list[str]:
    """The smallest experiment, and then each arm's."""
    words = {arm.name: described(arm.settings) for arm in arms}
    metric, baseline = _METRICS[sizes["metric"].iloc[0]], words[arms[0].name]
    easiest = sizes.sort_values("per_arm", kind="stable").drop_duplicates(["arm", "stage"])
    best = easiest.sort_values("spend", kind="stable").iloc[0]
    decision = Decision(
        f"No experiment is likely to tell the {metric} with {baseline} from that of another option."
    )
    if pd.notna(best["per_arm"]):
        decision = Decision(
            f"To tell {words[best['arm']]} from {baseline}, use {best['per_arm']:,} {best['unit']} "
            "in each arm.",
            f"That finds the difference in the {metric} of {_whose(best)} in {target:.0%} of "
            f"experiments, by a two-sided Welch test at the {100 * alpha:g}% level.",
            "No other comparison is cheaper." * (len(easiest) > 1),
        )
    rows = (row for _, row in easiest.sort_index().iterrows())
    return [decision, *(_size(row, words[row["arm"]], metric) for row in rows)]


def _whose(row: pd.Series) -> str:
    by_person = row["stage"] == "individual"
    return "single answers" if by_person else f"labels by the {keyed_method(row['method'])}"


def _size(row: pd.Series, arm: str, metric: str) -> str:
    if pd.notna(row["per_arm"]):
        need = (
            f"needs {row['per_arm']:,} {row['unit']} per arm ({row['people']:,.0f} people "
            f"recruited in all, spending about {row['spend']:,.0f})"
        )
    elif np.isnan(row["power"]):
        need = "cannot be told from none in this simulation; more replicates may size it"
    else:
        need = f"needs more than {MOST:,} {row['unit']} per arm"
    is_rate = row["metric"].endswith("_rate")
    change = f"{100 * row['difference']:+.1f} points" if is_rate else f"{row['difference']:+.3g}"
    return f"With {arm}, the {metric} of {_whose(row)} changes by {change}, which {need}."
