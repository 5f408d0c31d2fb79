"""A labelled log in sentences and short tables, for the terminal and the report alike."""

import pandas as pd

from labelsim.analysis.labelled import GOLD, OTHERS, Labelled
from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.trends import RECENT
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.estimates import COUNTS
from labelsim.logs.cells import counted
from labelsim.report.decision import Decision
from labelsim.report.names import keyed_method
from labelsim.report.numerals import amount, count, count_between, count_of, percent

RATE_TITLES = {
    "accuracy": "right",
    "recall": "positives caught",
    "miss_rate": "miss rate",
    "false_alarm_rate": "false-alarm rate",
}
GOLD_LEFT_OUT = "Gold is not counted."
CHECKED_ON = {GOLD: "gold", OTHERS: "other known truths"}
UNASSESSED = "No worker can be assessed: the log has no truth, and no task with two answers."


def label_findings(result: LabelledLog) -> list[str]:
    """The decision, and then the same as rates."""
    rates, counts = shown_rates(result.estimates), shown_counts(result.counts)
    positives, missed, false_alarms = (result.counts.loc[name] for name in COUNTS)
    misses = f"about {count(missed['estimate'])} of {count_of(positives['estimate'], 'positive')}"
    as_rates = (
        f"At the threshold of {100 * result.threshold:.3g}%, the miss rate is "
        f"{rates['miss_rate']} and the false-alarm rate {rates['false_alarm_rate']}."
    )
    if not (tasks := int(result.production.sum())):
        decision = Decision(
            f"The crowd alone misses {misses} and raises "
            f"{count_of(false_alarms['estimate'], 'false alarm')}.",
            f"Every task has a truth, which is its label, and {rates['prevalence']} are positive.",
        )
        return [decision, as_rates, size_finding(result)]
    flagged = int(result.labels["label"].to_numpy()[result.production].sum())
    unanswered = int((result.labels["votes"].to_numpy()[result.production] == 0).sum())
    decision = Decision(
        f"{flagged:,} of {counted(tasks, 'task')} labelled positive, with {misses} missed.",
        f"The number missed could be {_reach(missed)}.",
        f"Reviewing the {flagged:,} would clear about "
        f"{count_of(false_alarms['estimate'], 'false alarm')} ({_reach(false_alarms)})."
        * bool(flagged),
        f"The counts include {counted(unanswered, 'task')} with only a model's score and no answer."
        * bool(unanswered),
        GOLD_LEFT_OUT * (tasks < len(result.production)),
    )
    prevalence = f"The prevalence is {rates['prevalence']}, or {counts['positives']} positives."
    return [decision, f"{prevalence} {as_rates}", size_finding(result)]


def _reach(row: pd.Series) -> str:
    return f"{row['low']:,.0f} to {row['high']:,.0f}"


def size_finding(result: Labelled) -> str:
    answers = result.answers
    return (
        f"Labelled {counted(answers.tasks, 'task')} ({answers.gold.sum():,} gold) from "
        f"{counted(len(answers.task), 'answer')} by {counted(answers.workers, 'worker')}, with the "
        f"{keyed_method(result.method)}. All ranges are 95% intervals."
    )


def shown_rates(estimates: pd.DataFrame) -> dict[str, str]:
    def shown(rate: float, low: float, high: float) -> str:
        reach = f" ({percent(low)} to {percent(high)})" * bool(low < high)
        return "unknown" if pd.isna(rate) else percent(rate) + reach

    return {name: shown(*row) for name, *row in estimates.itertuples()}


def shown_counts(estimates: pd.DataFrame) -> dict[str, str]:
    return {name: count_between(*row) for name, *row in estimates.itertuples()}


def unscored_finding(result: Labelled) -> str:
    if (result.log.truth == UNKNOWN).all():
        return "No task has a truth, so errors and calibration could not be measured."
    return (
        "No error rate is measured on the tasks with a truth, because they do not stand for the "
        "stream's classes."
    )


def with_intervals(table: pd.DataFrame, name: str) -> list[str]:
    """A column of rates, each with its `_low` and `_high`."""
    return [
        "" if pd.isna(rate) else f"{percent(rate)} ({100 * low:.1f} to {100 * high:.1f})"
        for rate, low, high in table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    ]


def score_table(result: LabelledLog | LabelledClasses) -> pd.DataFrame:
    """What was measured against known truths."""
    scores = result.scores
    table = pd.DataFrame({"checked on": scores.index.map(CHECKED_ON), "tasks": scores["tasks"]})
    for name, title in RATE_TITLES.items():
        if name in scores:
            table[title] = with_intervals(scores, name)
    others = {"ece": "calibration error", "brier": "Brier score", "auc": "AUC"}
    return table.astype({"tasks": int}).join(scores.filter(others).rename(columns=others))


def trade_off_table(result: LabelledLog) -> pd.DataFrame:
    usual = [at for at in (0.02, 0.1, 0.3, 0.5, 0.7, 0.9) if abs(at - result.threshold) > 0.002]
    tasks = result.production.sum() or len(result.production)
    curve, rows = result.trade_off.set_index("threshold"), []
    for threshold in sorted([*usual, result.threshold]):
        errors = result.counts if threshold == result.threshold else result.errors_at(threshold)
        counts = shown_counts(errors.loc[["missed", "false_alarms"]])
        rows.append(
            {
                "threshold": f"{100 * threshold:.3g}%"
                + " (in use)" * (threshold == result.threshold),
                "labelled positive": f"{tasks * curve['labelled_positive'][threshold]:,.0f}",
                "positives missed": counts["missed"],
                "false alarms": counts["false_alarms"],
                "cost of errors": amount(tasks * curve["cost"][threshold]),
            }
        )
    return pd.DataFrame(rows)


def worker_finding(result: LabelledLog) -> str:
    workers = result.workers
    if workers["sensitivity"].isna().all():
        return UNASSESSED
    return (
        flag_finding(workers) or "No worker is clearly careless, or clearly misses most positives."
    )


def flag_finding(workers: pd.DataFrame) -> str:
    flagged = workers[workers["flag"] != ""]
    if flagged.empty:
        return ""
    reasons = "; ".join(
        f"{flag}: {people:,}" for flag, people in flagged["flag"].value_counts().items()
    )
    return (
        f"Flagged {len(flagged):,} of {counted(len(workers), 'worker')} ({reasons}). They gave "
        f"{percent(flagged['answers'].sum() / workers['answers'].sum())} of the answers."
    )


def drift_finding(result: LabelledLog) -> str:
    if (trend := result.drift) is None:
        return f"Drift cannot be measured: {_lacking(result)}."
    span = f"from their answer {trend.span[0]:,.0f} to their answer {trend.span[1]:,.0f}"
    change = (
        f"their lean moves {trend.change:+.2f}, 95% interval {trend.low:+.2f} to {trend.high:+.2f}"
    )
    if trend.low <= 0 <= trend.high:
        return f"Workers show no clear drift {span} ({change})."
    return f'Workers drift toward "{"no" if trend.change > 0 else "yes"}" {span} ({change}).'


def prevalence_finding(result: LabelledLog) -> str:
    if (trend := result.prevalence_effect) is None:
        return f"The effect of recent prevalence cannot be measured: {_lacking(result)}."
    span = (
        f"when positives fall from {trend.span[1]:.0%} to {trend.span[0]:.0%} of their last "
        f"{RECENT} tasks (their lean moves {-trend.change:+.2f}, 95% interval "
        f"{-trend.high:+.2f} to {-trend.low:+.2f})"
    )
    if trend.high < 0:
        return f'There is a prevalence effect: workers lean further to "no" {span}.'
    if trend.low > 0:
        return f'There is a reversed prevalence effect: workers lean further to "yes" {span}.'
    return f"Workers show no clear change {span}."


def leaning_finding(result: LabelledLog) -> str:
    criterion, share = result.model.workers.crowd[1], float(result.model.workers.belief.mean())
    finding = (
        f'Positives made up {percent(share)} of what workers saw, and their lean toward "no" '
        f"(the criterion) is {criterion:+.2f}."
    )
    if abs(criterion) > 0.15 and abs(share - 0.5) > 0.1 and (criterion > 0) == (share < 0.5):
        return (
            f"{finding} They lean against the rarer class, as a prevalence effect would make them."
        )
    return finding


def _lacking(result: LabelledLog) -> str:
    if result.order is None:
        return "the log has no trial or time column"
    return "too few answers can be checked against gold or other workers"
