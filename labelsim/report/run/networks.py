"""What a run says about the networks trained on its labels."""

from collections.abc import Iterator

import numpy as np

from labelsim.analysis.intervals import mean_interval
from labelsim.engine.results import RunTables
from labelsim.report.decision import Decision
from labelsim.report.numerals import percent
from labelsim.report.run.ranking import (
    Choice,
    arm_name,
    choice_name,
    choice_settings,
    choices_of,
    errors_in_words,
    ranking,
)


def cnn_findings(results: RunTables) -> Iterator[str]:
    ranked = ranking(results, "cnn", "error_cost")
    if ranked.empty:
        return

    def misses(choice: Choice) -> np.ndarray:
        return results.tallies[choice.arm].values["cnn", choice.method, "miss_rate"]

    def outcome(choice: Choice) -> str:
        return (
            f"On images that it has not seen, expect {errors_in_words(results, ranked, choice)} "
            f"(AUC {ranked.loc[choice, 'auc']:.3f}). Its labels have "
            f"{errors_in_words(results, ranking(results), choice)}."
        )

    best, *others = choices_of(ranked)
    labels = choice_name(results, best, in_full=True)
    yield Decision(
        f"The {'best ' * bool(others)}network learns from {labels}.",
        outcome(best),
        settings=choice_settings(results, best),
    )
    if not others:
        return
    worst = others[-1]
    yield f"The worst learns from {choice_name(results, worst)}. {outcome(worst)}"
    before, after = Choice(worst.arm, "worker-llo"), Choice(worst.arm, "worker-crowd-llo")
    if before in ranked.index and after in ranked.index:
        change, low, high = mean_interval(100 * (misses(after) - misses(before)))
        interval = "" if np.isnan(low) else f" (95% interval {low:+.1f} to {high:+.1f})"
        arm = arm_name(results, worst.arm)
        if not np.isnan(change):
            yield (
                f"Crowd recalibration{f' with {arm}' if arm else ''} takes the "
                f"network's misses from {percent(ranked.loc[before, 'miss_rate'])} to "
                f"{percent(ranked.loc[after, 'miss_rate'])}: {change:+.1f} points{interval}."
            )
