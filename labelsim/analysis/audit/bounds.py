"""Estimates and 95% intervals from an audit's counts, and what an audit is likely to give.

Each stratum's share of positives is taken from its own checks, so the estimated counts are
unbiased. Intervals are mid-p ones, after Fay and Kim (2017): among the tasks of each label, the
checks count as having found one positive more, or one negative more, where that matters most.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelsim.analysis.audit.strata import Strata

MEASURES = ["prevalence", "miss_rate", "false_alarm_rate", "precision", "missed"]
DRAWS, FORECAST_AUDITS, FORECAST_DRAWS = 20_000, 60, 600


@dataclass(frozen=True)
class CheckCounts:
    """Each field has a value for each stratum."""

    tasks: np.ndarray
    flagged: np.ndarray
    checked: np.ndarray
    positives: np.ndarray
    """Among the checked."""

    def with_reviews(self, labels: np.ndarray) -> "CheckCounts":
        """With two more strata, of tasks whose labels an expert has already given."""
        counts = np.bincount(labels, minlength=2)
        return CheckCounts(
            np.append(self.tasks, counts),
            np.append(self.flagged, [False, True]),
            np.append(self.checked, counts),
            np.append(self.positives, [0, counts[1]]),
        )

    def measures(self, positives: np.ndarray) -> np.ndarray:
        """MEASURES (x draws), if the strata hold so many `positives` (draws x strata)."""
        found, missed = positives @ self.flagged, positives @ ~self.flagged
        tasks, flagged, real = self.tasks.sum(), self.tasks @ self.flagged, found + missed
        with np.errstate(invalid="ignore"):
            false_alarm_rate = (flagged - found) / (tasks - real)
            return np.array(
                [real / tasks, missed / real, false_alarm_rate, found / flagged, missed]
            )

    def draw_positives(self, draws: int, random: np.random.Generator) -> np.ndarray:
        """Draws x strata, from the confidence distribution."""
        rate, unchecked = self.positives / self.checked.clip(1), self.tasks - self.checked
        # Two checks fewer make the beta's variance the unbiased estimate of the rate's.
        shapes = np.array([rate, 1 - rate]) * (self.checked - 2).clip(1)
        leverage = unchecked / self.checked.clip(1) * np.array([1 - rate, rate])
        shapes = np.repeat(shapes[None], draws, axis=0)
        for side in (self.flagged, ~self.flagged):
            if side.any():
                most_telling, extra = (
                    np.where(side, leverage, -1).argmax(axis=1),
                    random.integers(2, size=draws),
                )
                shapes[np.arange(draws), extra, most_telling[extra]] += 1
        yes, no = random.gamma(shapes).swapaxes(0, 1)
        return self.positives + random.binomial(unchecked, yes / (yes + no))

    def estimates(self, draws: int = DRAWS) -> pd.DataFrame:
        """`estimate`, `low` and `high` of MEASURES."""
        estimate = self.measures(self.tasks * self.positives / self.checked.clip(1))
        drawn = pd.DataFrame(self.measures(self.draw_positives(draws, np.random.default_rng(0))).T)
        low = np.fmin(drawn.quantile(0.025, interpolation="lower"), estimate)
        high = np.fmax(drawn.quantile(0.975, interpolation="higher"), estimate)
        return pd.DataFrame({"estimate": estimate, "low": low, "high": high}).set_axis(MEASURES)

    def estimates_with_skipped(self, skipped: np.ndarray) -> pd.DataFrame:
        """The tasks that an expert passes over may be the hard ones, so the intervals hold
        whatever their truths. Where a whole stratum was passed over, the estimate trusts its label.
        """
        table = self._filled(skipped * (self.checked == 0), self.flagged).estimates()
        for positive in (False, True, self.flagged, ~self.flagged) if skipped.any() else ():
            case = self._filled(skipped, positive).estimates()
            table["low"], table["high"] = (
                np.fmin(table["low"], case["low"]),
                np.fmax(table["high"], case["high"]),
            )
        return table

    def _filled(self, checks: np.ndarray, positive: np.ndarray | bool) -> "CheckCounts":
        positives = self.positives + checks * positive
        return replace(self, checked=self.checked + checks, positives=positives)


def forecast(strata: Strata, probability: np.ndarray, reviewed: np.ndarray) -> pd.DataFrame:
    """The estimates of simulated audits, one below the other, if the probabilities are right."""
    random, audits = np.random.default_rng(0), []
    chance = np.bincount(strata.of_task, probability) / strata.tasks
    for positives in random.binomial(
        strata.checks, chance.clip(0, 1), (FORECAST_AUDITS, len(chance))
    ):
        tally = CheckCounts(strata.tasks, strata.flagged, strata.checks, positives)
        audits.append(tally.with_reviews(reviewed).estimates(FORECAST_DRAWS))
    return pd.concat(audits)
