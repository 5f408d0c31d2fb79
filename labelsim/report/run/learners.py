"""What a run's learners found: the best of them, and each setting against its baseline."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelsim.analysis.active.comparisons import Paired, paired_test
from labelsim.engine.results import RunTables
from labelsim.logs.cells import counted
from labelsim.report.decision import Decision
from labelsim.report.names import assignments, described
from labelsim.report.numerals import percent
from labelsim.report.run.ranking import arm_name
from labelsim.scenarios.overrides import linked_keys
from labelsim.scenarios.sweeps import describe

HIDE, STRATEGY = "display.hide", "active.strategy"
BASELINES = {HIDE: "none", STRATEGY: "random"}
MOST_SENTENCES = 5


class Contrast(NamedTuple):
    change: str
    against: str
    """Both in words."""
    arm: int
    baseline: int


class Learners:
    """The arms that trained a model."""

    def __init__(self, results: RunTables) -> None:
        self.results = results
        self.scores: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
        for arm, tally in enumerate(results.tallies):
            for (stage, _, metric), values in tally.values.items():
                if stage == "active":
                    self.scores[arm][metric] = values
        self.ranked = sorted(self.scores, key=lambda arm: -self.mean(arm, "mean_accuracy"))
        self._by_name = {results.arms[arm].name: arm for arm in self.scores}

    def mean(self, arm: int, metric: str) -> float:
        return float(pd.Series(self.scores[arm][metric]).mean())

    def like(self, arm: int, changes: dict[str, object]) -> int | None:
        """The arm that differs from this one only so."""
        settings = self.results.arms[arm].settings
        if not changes.keys() <= settings.keys():
            return None
        return self._by_name.get(describe(settings | changes))

    def contrasts(self) -> Iterator[Contrast]:
        """Each swept value against its baseline, and each way of hiding against chance."""
        arms = self.results.arms
        for axis, steps in self.results.scenario.sweep.items():
            keys = linked_keys(axis)
            baselines = [{key: arms[0].settings[key] for key in keys}]
            if BASELINES.get(axis) in steps:
                baselines = [{axis: BASELINES[axis]}]
            for arm in self.scores:
                own = {key: arms[arm].settings[key] for key in keys}
                by_chance = [{HIDE: "random"}] if own.get(HIDE) in ("dropout", "auto") else []
                for baseline in baselines + [one for one in by_chance if one not in baselines]:
                    other = self.like(arm, baseline)
                    if other is not None and other != arm:
                        yield Contrast(described(own), described(baseline), arm, other)

    def test(self, contrasts: list[Contrast], metric: str = "mean_accuracy") -> Paired:
        """In percentage points, averaged over the other swept settings."""
        ours = np.mean([self.scores[one.arm][metric] for one in contrasts], axis=0)
        theirs = np.mean([self.scores[one.baseline][metric] for one in contrasts], axis=0)
        return paired_test(100 * ours, 100 * theirs)


def active_findings(results: RunTables) -> list[str]:
    learners = Learners(results)
    if not learners.ranked:
        return []
    best, *others = learners.ranked
    settings = results.arms[best].settings
    right = f"gets about {100 * learners.mean(best, 'mean_accuracy'):.0f} of 100 tasks right"
    ending = (
        f"It ends by missing {percent(learners.mean(best, 'miss_rate'))} of positives. Of the "
        f"tasks that it asks about, {percent(learners.mean(best, 'queried_prevalence'))} are "
        f"positive and {percent(learners.mean(best, 'label_accuracy'))} are labelled rightly."
    )
    said: list[str] = [Decision(f"While it learns, the model {right}.", ending)]
    if others:
        close = sum(learners.test([Contrast("", "", best, arm)]).low <= 0 for arm in others)
        said[0] = Decision(
            f"Best of {len(others) + 1:,} options: {arm_name(results, best)}.",
            f"While it learns, the model {right}.",
            ending,
            f"The run cannot rule out {counted(close, 'other option')}." if close else "",
            settings=assignments(settings),
        )
    grouped: dict[str, dict[str, list[Contrast]]] = defaultdict(lambda: defaultdict(list))
    for contrast in learners.contrasts():
        grouped[contrast.change][contrast.against].append(contrast)
    for change, by_baseline in list(grouped.items())[:MOST_SENTENCES]:
        against, *controls = by_baseline
        sentence = (
            f"Going from {against} to {change} changes mean accuracy by "
            f"{_points(learners.test(by_baseline[against]))}"
        )
        if not np.isnan((misses := learners.test(by_baseline[against], "miss_rate")).gain):
            sentence += f" and the final miss rate by {_points(misses)}"
        for control in controls:
            gain = _points(learners.test(by_baseline[control]))
            sentence += f". Against {control}, accuracy changes by {gain}"
        said.append(f"{sentence}.")
    return said


def _points(test: Paired) -> str:
    gain, low, high, _, _ = test
    interval = "" if np.isnan(low) else f" (95% interval {low:+.1f} to {high:+.1f})"
    return f"{gain:+.1f} points{interval}"
