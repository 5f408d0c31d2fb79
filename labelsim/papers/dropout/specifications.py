"""The claims judged under every reading, and the specification curve."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.papers.dropout.claims import area_checks
from labelsim.papers.dropout.experiment import HEURISTICS, PAPER_ARMS
from labelsim.papers.dropout.readings import CHOICES, READINGS
from labelsim.report.figures.learning import specification_curve
from labelsim.report.figures.lines import colours_for
from labelsim.report.page import Part

CLAIMS = ["D1", "D2", "D3", "D4", "D5", "D6"]


def judge_readings(
    tables: list[str], example: str, played: Sequence[Iterator[Any]]
) -> pd.DataFrame:
    """A row per reading: its choices, drop-out's gain over tables, and whether each claim holds."""
    pairs = pd.MultiIndex.from_product([tables, HEURISTICS], names=["table", "heuristic"])
    arms, rows = pd.MultiIndex.from_tuples(PAPER_ARMS), []
    for reading, *by_pair in zip(READINGS, *map(next, played), strict=True):
        aulc, gains, least_lifts = zip(*by_pair, strict=True)
        checks = list(area_checks(pd.DataFrame(aulc, pairs, arms)))
        missed = {check.claim for check in checks if check.verdict == "misses"}
        if pd.Series(least_lifts, pairs)[example].min() <= 0.5:
            missed.add("D6")
        gain, low, high = mean_interval(np.reshape(gains, (len(tables), -1)).mean(axis=1))
        holds = {claim: claim not in missed for claim in CLAIMS}
        rows.append({**reading, "gain": gain, "low": low, "high": high, **holds})
    return pd.DataFrame(rows)


def shares_by_choice(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The mean gain and the share in which each claim holds, among the readings with each value."""
    groups = {"any": verdicts} | {
        f"{choice} = {value}".lower(): verdicts[verdicts[choice] == value]
        for choice, values in CHOICES.items()
        for value in values
    }
    shares = pd.DataFrame({name: rows[["gain", *CLAIMS]].mean() for name, rows in groups.items()})
    return shares.T.rename_axis("choice").reset_index()


def readings_finding(verdicts: pd.DataFrame) -> str:
    shares = ", ".join(f"{claim} in {verdicts[claim].mean():.0%}" for claim in CLAIMS[1:])
    return (
        f"Over {len(verdicts)} readings of what the paper leaves open, D1 holds in "
        f"{verdicts['D1'].mean():.0%}, {shares}. Drop-out's gain runs from "
        f"{verdicts['gain'].min():+.1f} to {verdicts['gain'].max():+.1f} points of mean accuracy."
    )


def readings_part(verdicts: pd.DataFrame, shares: pd.DataFrame) -> Part:
    lines = ["D1 or D2 misses", "D1 and D2 hold"]
    marked = verdicts.assign(line=np.take(lines, verdicts["D1"] & verdicts["D2"]))
    text = (
        "Each reading is one run on every table, and its line a 95% interval over tables. Below it "
        "are its choices, by their scenario keys. The table gives the mean gain, and the share of "
        "readings in which each claim holds. The readings share their tables, so they are not "
        "independent tests, and the best of them flatters the rule."
    )
    table = shares.assign(gain=shares["gain"].map("{:+.1f}".format))
    table[CLAIMS] = shares[CLAIMS].map("{:.0%}".format)
    figure = specification_curve(marked, CHOICES, colours_for(lines))
    return Part("Every reading of the paper", [text], {"specification-curve": figure}, table)
