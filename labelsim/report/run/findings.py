"""What a run found, in sentences."""

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, single_range
from labelsim.engine.results import RunTables
from labelsim.report.numerals import amount, percent
from labelsim.report.run.learners import active_findings
from labelsim.report.run.networks import cnn_findings
from labelsim.report.run.ranking import Choice, ranking
from labelsim.report.run.schedules import schedule_findings
from labelsim.report.run.suggestions import suggestion_findings

MOST_CIRCUMSTANCES = 6
_CIRCUMSTANCES = ("costs", "tasks", "seed")


def findings(results: RunTables) -> list[str]:
    said = [*suggestion_findings(results), *schedule_findings(results)]
    if any(arm.scenario.steered for arm in results.arms):
        said += active_findings(results)
    # Learners label different tasks, so the errors in their labels cannot be compared.
    if results.scenario.active is None and not (ranked := ranking(results)).empty:
        said += _findings_by_circumstance(results, ranked)
    if any(arm.scenario.model is not None for arm in results.arms):
        said += cnn_findings(results)
    return said or ["No labels could be scored; the notes say why."]


def _findings_by_circumstance(results: RunTables, ranked: pd.DataFrame) -> list[str]:
    """Arms with other prices, tasks or seeds are not rivals, so each group has its own winner."""
    keys = [key for key in results.settings if key.split(".")[0] in _CIRCUMSTANCES]
    if not keys:
        return _label_findings(results, ranked)
    groups = [arms.index for _, arms in results.settings.groupby(keys, sort=False)]
    said = [f"Costs can be compared only between arms with the same {' and '.join(keys)}."]
    for arms in groups[:MOST_CIRCUMSTANCES]:
        if not (rivals := ranked[ranked.index.isin(arms, level="arm")]).empty:
            said.append(_label_findings(results, rivals)[0])
    if len(groups) > MOST_CIRCUMSTANCES:
        said.append(f"The summary has the other {len(groups) - MOST_CIRCUMSTANCES}.")
    return said


def _label_findings(results: RunTables, ranked: pd.DataFrame) -> list[str]:
    def values(choice: Choice, metric: str) -> np.ndarray:
        return results.tallies[choice.arm].values["crowd", choice.method, metric]

    def named(choice: Choice) -> str:
        arm = results.arms[choice.arm]
        return f"{choice.method} with {arm.name}" if arm.settings else choice.method

    def rates(choice: Choice) -> str:
        misses, false_alarms = ranked.loc[choice][["miss_rate", "false_alarm_rate"]]
        missed = f"misses {percent(misses)} of positives"
        raised = f"raises false alarms on {percent(false_alarms)} of negatives"
        return (
            f"{'meets no positives' if np.isnan(misses) else missed} and "
            f"{'meets no negatives' if np.isnan(false_alarms) else raised}"
        )

    def extra_cost(choice: Choice) -> tuple[float, float, float]:
        return mean_interval(values(choice, "cost") - values(best, "cost"))

    choices = [Choice(*entry) for entry in ranked.index]
    best = choices[0]
    opening = f"The lowest total cost comes from {named(best)}: it" if choices[1:] else named(best)
    said = [f"{opening} {rates(best)}."]
    low, high = np.clip(single_range(values(best, "miss_rate")), 0, 1)
    if not np.isnan(low):
        said[0] += f" Nine contests in ten miss {percent(low)} to {percent(high)}."
    if not choices[1:]:
        return said

    plain = [choice for choice in choices if choice.method == "mean"]
    rival, role = choices[-1], "The costliest choice"
    if plain and plain[0] != best:
        rival, role = plain[0], "The best plain average" if plain[1:] else "The plain average"
    extra, low, high = extra_cost(rival)
    interval = "" if np.isnan(low) else f" (95% interval {amount(low)} to {amount(high)})"
    said.append(
        f"{role}, {named(rival)}, {rates(rival)}, and costs {amount(extra)} more{interval}."
    )
    misses = ranked.loc[plain, "miss_rate"].dropna()
    if plain[2:] and misses.nunique() > 1:
        most, least = Choice(*misses.idxmax()), Choice(*misses.idxmin())
        said.append(
            f"At one extreme, {named(most)} {rates(most)}. "
            f"At the other, {named(least)} {rates(least)}."
        )
    if close := [choice for choice in choices[1:] if extra_cost(choice)[1] <= 0]:
        said.append(
            f"The run cannot tell the winner from {len(close)} of the other {len(choices) - 1} "
            f"choices, such as {named(close[0])}; more replicates may."
        )
    return said
