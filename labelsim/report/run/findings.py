"""What a run found, in sentences. The decision comes first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, single_range
from labelsim.engine.results import RunTables
from labelsim.logs.cells import counted
from labelsim.report import names
from labelsim.report.decision import Decision
from labelsim.report.numerals import amount, count_of
from labelsim.report.run.learners import active_findings
from labelsim.report.run.networks import cnn_findings
from labelsim.report.run.ranking import (
    Choice,
    arm_name,
    cases,
    choice_name,
    choice_settings,
    choices_of,
    errors_in_words,
    ranking,
)
from labelsim.report.run.schedules import schedule_findings
from labelsim.report.run.suggestions import suggestion_findings

MOST_CIRCUMSTANCES = 6
_CIRCUMSTANCES = ("costs", "tasks", "seed")


def findings(results: RunTables) -> list[str]:
    said = [*cnn_findings(results), *active_findings(results)]
    # Learners label different tasks, so the errors in their labels cannot be compared.
    if results.scenario.active is None and not (ranked := ranking(results)).empty:
        compare = _by_circumstance if circumstances(results) else _label_findings
        decision, *rest = compare(results, ranked)
        said += [f"Judged by the labels alone: {decision}" if said else decision, *rest]
    said += [*suggestion_findings(results), *schedule_findings(results)]
    return said or ["No labels could be scored; the notes say why."]


def circumstances(results: RunTables) -> list[str]:
    """The swept keys that nobody chooses: arms with other prices, tasks or seeds are not rivals."""
    return [key for key in results.settings if key.split(".")[0] in _CIRCUMSTANCES]


def winners(results: RunTables, ranked: pd.DataFrame) -> list[Choice]:
    """The cheapest option in each circumstance."""
    groups = (
        arms.index for _, arms in results.settings.groupby(circumstances(results), sort=False)
    )
    rivals = (ranked[ranked.index.isin(arms, level="arm")] for arms in groups)
    return [Choice(*own.index[0]) for own in rivals if len(own)]


def _by_circumstance(results: RunTables, ranked: pd.DataFrame) -> Iterator[str]:
    keys, best = circumstances(results), winners(results, ranked)
    what = names.joined(map(names.title, keys))
    advice = {choice_name(results, one, in_full=True, without=keys) for one in best}
    headline = f"The best option depends on the {what}."
    if len(ranked) == len(best):
        headline = f"How the errors depend on the {what}."
    elif len(advice) == 1:
        headline = f"Best whatever the {what}: {advice.pop()}."
    first, *between = (
        f"With {choice_name(results, one)}, expect {errors_in_words(results, ranked, one)}."
        for one in best
    )
    yield Decision(headline, first, *between[-1:])
    yield from between[:-1][:MOST_CIRCUMSTANCES]
    yield f"Costs compare only at the same {names.joined(map(names.keyed, keys))}."


def _label_findings(results: RunTables, ranked: pd.DataFrame) -> Iterator[str]:
    def values(choice: Choice, metric: str) -> np.ndarray:
        return results.tallies[choice.arm].values["crowd", choice.method, metric]

    def extra_cost(choice: Choice) -> tuple[float, float, float]:
        return mean_interval(values(choice, "cost") - values(best, "cost"))

    def outcome(choice: Choice) -> str:
        return f"{choice_name(results, choice)}: {errors_in_words(results, ranked, choice)}"

    best, *others = choices = choices_of(ranked)
    positives, negatives = cases(results, best.arm)
    expect = f"Expect {errors_in_words(results, ranked, best)}"
    spend = f"{amount(ranked.loc[best, 'spend'])} for {count_of(positives + negatives, 'task')}"
    low, high = positives * np.clip(single_range(values(best, "miss_rate")), 0, 1)
    luck = "" if np.isnan(low) else f"Nine contests in ten would miss {low:,.0f} to {high:,.0f}."
    if not others:
        yield Decision(f"{expect}.", luck, f"The spend is {spend}.")
        return
    close = [choice for choice in others if extra_cost(choice)[1] <= 0]
    yield Decision(
        f"Best of {len(choices):,} options: {choice_name(results, best, in_full=True)}.",
        f"{expect}, at a spend of {spend}.",
        luck,
        f"The run cannot rule out {counted(len(close), 'other option')}." if close else "",
        settings=choice_settings(results, best),
    )

    plain = [choice for choice in choices if choice.method == "mean"]
    rival, role = choices[-1], "The costliest option is"
    if plain and plain[0] != best:
        rival, role = plain[0], "For plain averaging, the best is" if plain[1:] else "Compare"
    extra, low, high = extra_cost(rival)
    interval = "" if np.isnan(low) else f" (95% interval {amount(low)} to {amount(high)})"
    yield f"{role} {outcome(rival)}. That costs {amount(extra)} more{interval}."
    misses = ranked.loc[plain, "miss_rate"].dropna()
    if plain[3:] and misses.nunique() > 1:
        most, least = Choice(*misses.idxmax()), Choice(*misses.idxmin())
        yield (
            f"Plain averaging misses most with {arm_name(results, most.arm)} "
            f"({errors_in_words(results, ranked, most)}), and least with "
            f"{arm_name(results, least.arm)} ({errors_in_words(results, ranked, least)})."
        )
    if close:
        yield (
            f"The closest rival is {choice_name(results, close[0])}. "
            f"More {names.keyed('replicates')} may tell them apart."
        )
