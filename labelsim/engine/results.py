"""A finished run, as tables."""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, rate_interval, single_range
from labelsim.engine.breakdowns import WHERE_RIGHT, WHERE_WRONG
from labelsim.engine.contests import play
from labelsim.engine.tally import Measure, Tally
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.sweeps import Arm

MEASURE = ["stage", "method", "metric"]
ALL_PAIRS_UP_TO = 30
_RATES = [
    "miss_rate",
    "false_alarm_rate",
    "ece",
    "brier",
    "auc",
    "mean_accuracy",
    "accuracy",
    "label_accuracy",
    "queried_prevalence",
    WHERE_RIGHT,
    WHERE_WRONG,
]


@dataclass(frozen=True, repr=False)
class RunTables:
    scenario: Scenario
    arms: list[Arm]
    tallies: list[Tally]

    def __repr__(self) -> str:
        return f"<Results of {len(self.arms)} arms x {self.scenario.replicates} replicates>"

    @cached_property
    def settings(self) -> pd.DataFrame:
        """One row per arm, and one column per swept key."""
        cells = [{key: _cell(value) for key, value in arm.settings.items()} for arm in self.arms]
        table = pd.DataFrame(cells, index=range(len(cells)))
        return table.astype({key: str for key in table if table[key].dtype == object})

    @cached_property
    def by_arm(self) -> pd.DataFrame:
        """The summary, with the arm's position in place of its settings."""
        return pd.concat(
            [
                summarise(tally.values, cases=tally.cases).assign(arm=arm)
                for arm, tally in enumerate(self.tallies)
            ],
            ignore_index=True,
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per arm, stage, method and metric."""
        return self.with_settings(self.by_arm)

    @property
    def replicates(self) -> pd.DataFrame:
        """The same per replicate."""
        return pd.concat(self.replicate_chunks(), ignore_index=True)

    def replicate_chunks(self, size: int = 500) -> Iterator[pd.DataFrame]:
        for arm, tally in enumerate(self.tallies):
            measures = pd.DataFrame(list(tally.values), columns=MEASURE, dtype=str)
            for first in range(0, self.scenario.replicates, size):
                numbers = np.arange(first, min(first + size, self.scenario.replicates))
                chunk = measures.iloc[np.tile(measures.index, len(numbers))].assign(
                    value=np.array([values[numbers] for values in tally.values.values()]).T.ravel(),
                    arm=arm,
                )
                chunk.insert(0, "replicate", numbers.repeat(len(measures)))
                yield self.with_settings(chunk)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Paired, `arm` minus `baseline`: every pair, or each arm with the first if many."""
        arms = len(self.arms)
        pairs = combinations(range(arms), 2)
        tables = [summarise({}).assign(arm="", baseline="")]
        for base, arm in pairs if arms <= ALL_PAIRS_UP_TO else ((0, arm) for arm in range(1, arms)):
            ours, theirs = self.tallies[arm].values, self.tallies[base].values
            table = summarise(
                {key: ours[key] - theirs[key] for key in ours if key in theirs}, False
            )
            tables.append(table.assign(arm=self.arms[arm].name, baseline=self.arms[base].name))
        table = pd.concat(tables[1:] or tables, ignore_index=True)
        return table[["arm", "baseline", *table.columns[:-2]]]

    @cached_property
    def curves_by_arm(self) -> dict[str, pd.DataFrame]:
        """`curves`, with the arm's position in place of its settings."""
        points = pd.concat(
            [tally.curves.assign(arm=arm) for arm, tally in enumerate(self.tallies)],
            ignore_index=True,
        )
        return {
            str(name): curve.drop(columns="curve").infer_objects().reset_index(drop=True)
            for name, curve in points.groupby("curve")
        }

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """By name, such as `sizes`, `calibration` and `drift`; `at` is the point on the curve."""
        return {
            name: self.with_settings(curve.loc[:, (curve != "").any()])
            for name, curve in self.curves_by_arm.items()
        }

    @cached_property
    def note_counts(self) -> list[tuple[str, int]]:
        """The first note of each kind, and how many contests had that kind."""
        examples = ChainMap(*(tally.notes for tally in self.tallies))
        counts = sum((tally.noted for tally in self.tallies), Counter[str]())
        return [(examples[kind], count) for kind, count in counts.items()]

    def leaderboard(self, arm: int) -> pd.DataFrame:
        """Of an arm's first contest, which is played again."""
        return play(self.arms[arm].scenario, 0).outcome.leaderboard()

    def with_settings(self, table: pd.DataFrame) -> pd.DataFrame:
        """Replace the `arm` column by that arm's swept values."""
        settings = self.settings.iloc[table["arm"]].reset_index(drop=True)
        return pd.concat([settings, table.drop(columns="arm").reset_index(drop=True)], axis=1)


def summarise(
    values: dict[Measure, np.ndarray], bounded: bool = True, cases: Mapping[str, int] | None = None
) -> pd.DataFrame:
    """Each measure's mean, its 95% interval, and where 90% of single contests fall.

    `cases` is how many tasks stand behind each error rate, over all replicates.
    """
    rows = []
    for (stage, method, metric), replicates in values.items():
        mean, low, high = mean_interval(replicates)
        if cases and metric in cases and mean in (0, 1):
            # Never seeing an error does not show that there can be none.
            low, high = map(float, rate_interval(mean * cases[metric], cases[metric]))
        ends = np.array([low, high, *single_range(replicates)])
        if bounded:
            ends = ends.clip(0, 1 if metric in _RATES else None)
        rows.append((stage, method, metric, mean, *ends, np.count_nonzero(~np.isnan(replicates))))
    numbers = dict.fromkeys(["mean", "low", "high", "run_low", "run_high"], float) | {"n": int}
    return pd.DataFrame(rows, columns=[*MEASURE, *numbers]).astype(
        dict.fromkeys(MEASURE, str) | numbers
    )


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
