"""Speeding up with practice: fitted on half of a real log's people, and forecast for the others.

From a left-out person's first answers, each model forecasts the typical time of their later ones.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.workflows.fit.pace import pace

FIRST = 20
FEWEST_LATER = 20


def forecast_errors(fitted_on: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
    """Per left-out person and model: the logarithm of the forecast time over the real one."""
    keys = pace(fitted_on, fitted_on["trial"].to_numpy())
    print("  fitted:", {key: round(value, 2) for key, value in keys.items()})
    fitted_on, left_out = (rows[rows["duration"] > 0] for rows in (fitted_on, left_out))
    line = np.polyfit(np.log(fitted_on["trial"]), np.log(fitted_on["duration"]), 1)
    trial = left_out["trial"]
    curves = pd.DataFrame(
        {
            "twin": -keys["speedup"] * np.log(trial.clip(upper=keys["practised_after"])),
            "log-log regression": line[0] * np.log(trial),
            "steady pace": 0.0,
        }
    )
    gaps = curves.sub(np.log(left_out["duration"]), axis=0)
    first, later = (
        gaps[part].groupby(left_out["worker"]) for part in (trial <= FIRST, trial > FIRST)
    )
    return (later.mean()[later.size() >= FEWEST_LATER] - first.mean()).dropna()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    for name in ("citations", "relations"):
        print(name)
        log = pd.read_csv(folder / "crowd" / f"{name}.csv")
        odd = log["worker"].rank(method="dense") % 2 == 1
        for half in (odd, ~odd):
            errors = forecast_errors(log[half], log[~half])
            for model, own in errors.items():
                print(
                    f"    {model}: forecast over real {np.exp(own.mean()):.2f}, "
                    f"a person's typically off by a factor of {np.exp(own.abs().mean()):.2f} "
                    f"({len(own)} people)"
                )


if __name__ == "__main__":
    main()
