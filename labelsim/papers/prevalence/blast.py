"""Twins of the people who judged blood cells in Trueblood et al. (2018)."""

from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.logs.delimited import find_column, read_cells
from labelsim.logs.reading import read_log
from labelsim.papers.prevalence.people import DRAWS, ERRORS, Compared, Prediction
from labelsim.workflows.fit.majorities import beta_binomial_majority, real_majority, twin_majority
from labelsim.workflows.fit.operation import GROUP
from labelsim.workflows.fit.twin import fit

VOTES, SPLITS, CONTESTS = 7, 4, 51
PRESET_GROUPS = {"novice": "novice", "expert": "experienced"}


def novices(data: Path) -> Compared:
    """Fit half of the novices, and predict how a majority of the others errs on the same cells."""
    log = read_group(data, "novice")
    worker, names = pd.factorize(log["worker"], sort=True)
    rates: list[tuple[np.ndarray, ...]] = []
    for split in range(SPLITS):
        half = DRAWS.stream("novices", split).permutation(len(names))[worker] % 2
        for left_out in (0, 1):
            training = log[half != left_out]
            twin = fit(training).model_copy(update={"seed": len(rates), "replicates": CONTESTS})
            rates.append(
                (
                    real_majority(log[half == left_out], VOTES),
                    twin_majority(twin, VOTES),
                    beta_binomial_majority(training, VOTES),
                )
            )
    condition = f"majority of {VOTES} other novices"
    return Compared(
        [
            Prediction("blast", condition, ERRORS[truth], *means)
            for truth, means in zip((1, 0), np.mean(rates, axis=0).T.tolist(), strict=True)
        ]
    )


def blast_presets(data: Path) -> dict[str, dict[str, float]]:
    """For each ready-made crowd, the signal-detection settings that its log determines."""
    presets = {}
    for preset, group in PRESET_GROUPS.items():
        twin = fit(read_group(data, group))
        fitted = twin.uncertainty[0].items()
        presets[preset] = {
            key.removeprefix(f"{GROUP}."): round(value, 3)
            for key, value in fitted
            if key.startswith(GROUP)
        }
    return presets


def read_group(data: Path, group: str) -> pd.DataFrame:
    path = data / "crowd" / "blast.csv"
    cells = read_cells(path)
    rows = cells[cells[find_column(cells, "group", str(path))] == group]
    return read_log(rows, positive="blast")
