"""A labelled log in sentences and short tables, for the terminal and the report alike."""

import pandas as pd

from labelsim.analysis.labelled import Labelled
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.trends import RECENT
from labelsim.crowd.answers import UNKNOWN
from labelsim.logs.cells import counted
from labelsim.report.numerals import amount, percent

UNASSESSED = "No worker can be assessed: the log has no truth, and no task with two answers."


def label_findings(result: LabelledLog) -> list[str]:
    production = int(result.production.sum())
    rates, counts = shown_rates(result.estimates), shown_counts(result.counts)
    labelled = size_finding(result, f"{result.labels['label'].sum():,} positive")
    errors = (
        f"{counts['missed']} missed positives and {counts['false_alarms']} false alarms: a miss "
        f"rate of {rates['miss_rate']} and a false-alarm rate of {rates['false_alarm_rate']}."
    )
    threshold = f"At the threshold {result.threshold:.3g}"
    if not production:
        return [
            labelled,
            f"Every task has a truth, which is its label, and {rates['prevalence']} are positive.",
            f"{threshold}, the crowd alone gives {errors}",
        ]
    return [
        labelled,
        f"Estimated prevalence among the {counted(production, 'task')} outside gold: "
        f"{rates['prevalence']}, or {counts['positives']} positives.",
        f"{threshold}, expect {errors}",
    ]


def size_finding(result: Labelled, outcome: str) -> str:
    answers = result.answers
    return (
        f"Labelled {counted(answers.tasks, 'task')} ({answers.gold.sum():,} gold) from "
        f"{counted(len(answers.task), 'answer')} by {counted(answers.workers, 'worker')}, with "
        f"{result.method}: {outcome}. Brackets are 95% intervals."
    )


def shown_rates(estimates: pd.DataFrame) -> dict[str, str]:
    return {
        name: "none" if pd.isna(rate) else f"{percent(rate)} ({percent(low)} to {percent(high)})"
        for name, rate, low, high in estimates.itertuples()
    }


def shown_counts(estimates: pd.DataFrame) -> dict[str, str]:
    return {
        name: f"{count:,.0f} ({low:,.0f} to {high:,.0f})"
        for name, count, low, high in estimates.itertuples()
    }


def unscored_finding(result: Labelled) -> str:
    if (result.log.truth == UNKNOWN).all():
        return "No task has a truth, so errors and calibration could not be measured."
    return (
        "No error rate is measured on the tasks with a truth, because they do not stand for the "
        "stream's classes."
    )


def with_interval(row: pd.Series, name: str) -> str:
    if pd.isna(row[name]):
        return "no such task"
    return f"{row[name]:.3f} ({row[f'{name}_low']:.3f} to {row[f'{name}_high']:.3f})"


def score_table(result: LabelledLog) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scored on": name,
            "tasks": int(row["tasks"]),
            "miss rate": with_interval(row, "miss_rate"),
            "false-alarm rate": with_interval(row, "false_alarm_rate"),
            "ECE": row["ece"],
            "Brier": row["brier"],
            "AUC": row["auc"],
        }
        for name, row in result.scores.iterrows()
    )


def trade_off_table(result: LabelledLog) -> pd.DataFrame:
    usual = [at for at in (0.02, 0.1, 0.3, 0.5, 0.7, 0.9) if abs(at - result.threshold) > 0.002]
    tasks = result.production.sum() or len(result.production)
    curve, rows = result.trade_off.set_index("threshold"), []
    for threshold in sorted([*usual, result.threshold]):
        errors = result.errors_at(threshold)
        counts = shown_counts(errors.loc[["missed", "false_alarms"]])
        rows.append(
            {
                "threshold": f"{threshold:.3g}",
                "labelled positive": f"{tasks * curve['labelled_positive'][threshold]:,.0f}",
                "missed": counts["missed"],
                "false alarms": counts["false_alarms"],
                "expected cost": amount(tasks * curve["cost"][threshold]),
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
        f"{flag}: {count:,}" for flag, count in flagged["flag"].value_counts().items()
    )
    return (
        f"Flagged {len(flagged):,} of {counted(len(workers), 'worker')} ({reasons}). They gave "
        f"{percent(flagged['answers'].sum() / workers['answers'].sum())} of the answers."
    )


def drift_finding(result: LabelledLog) -> str:
    if (trend := result.drift) is None:
        return f"Drift cannot be measured: {_lacking(result)}."
    span = f"from their answer {trend.span[0]:,.0f} to their answer {trend.span[1]:,.0f}"
    change = f"criterion {trend.change:+.2f}, 95% interval {trend.low:+.2f} to {trend.high:+.2f}"
    if trend.low <= 0 <= trend.high:
        return f"Workers show no clear drift {span} ({change})."
    return f'Workers drift toward "{"no" if trend.change > 0 else "yes"}" {span} ({change}).'


def prevalence_finding(result: LabelledLog) -> str:
    if (trend := result.prevalence_effect) is None:
        return f"The effect of recent prevalence cannot be measured: {_lacking(result)}."
    span = (
        f"when positives fall from {trend.span[1]:.0%} to {trend.span[0]:.0%} of their last "
        f"{RECENT} tasks (criterion {-trend.change:+.2f}, 95% interval {-trend.high:+.2f} to "
        f"{-trend.low:+.2f})"
    )
    if trend.high < 0:
        return f'There is a prevalence effect: workers lean further to "no" {span}.'
    if trend.low > 0:
        return f'There is a reversed prevalence effect: workers lean further to "yes" {span}.'
    return f"Workers show no clear change {span}."


def leaning_finding(result: LabelledLog) -> str:
    sensitivity, criterion = map(float, result.model.workers.crowd)
    share = float(result.model.workers.belief.mean())
    finding = (
        f"Positives made up {percent(share)} of what workers saw. Taken together, their answers "
        f"have a sensitivity of {sensitivity:.2f} and a criterion of {criterion:+.2f}."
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
