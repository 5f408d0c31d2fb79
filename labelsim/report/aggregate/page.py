"""The page about a real log: its labels, their errors, and the crowd that gave the answers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.analysis.labelled import GOLD
from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.trends import RECENT
from labelsim.crowd.worker_measures import CARELESS, CARELESS_AT_MOST
from labelsim.report.aggregate import class_findings, class_parts, findings
from labelsim.report.aggregate.notes import log_notes
from labelsim.report.figures import labelled_log as figures
from labelsim.report.numerals import percent
from labelsim.report.page import Part, Report

SHOWN_TASKS = 25
SHOWN_WORKERS = 500
DISPUTED = 0.95


def crowd_report(result: LabelledLog | LabelledClasses) -> Report:
    headlines, parts = (
        _two_classes(result) if isinstance(result, LabelledLog) else _many_classes(result)
    )
    return Report(
        "The crowd and its labels", headlines, [*parts, *_tasks(result)], log_notes(result)
    )


def _many_classes(result: LabelledClasses) -> tuple[list[str], list[Part]]:
    headlines = [*class_findings.label_findings(result), class_findings.worker_finding(result)]
    parts = [class_parts.classes(result), class_parts.confusions(result), _calibration(result)]
    if result.workers["accuracy"].notna().any():
        shown = class_parts.worker_table(result.workers.nlargest(SHOWN_WORKERS, "answers"))
        parts += [class_parts.workers(result, shown), _all_workers(result.workers, shown)]
    return headlines, parts


def _two_classes(result: LabelledLog) -> tuple[list[str], list[Part]]:
    headlines = [*findings.label_findings(result), findings.worker_finding(result)]
    if result.drift is not None:
        headlines.append(findings.drift_finding(result))
    if result.prevalence_effect is not None:
        headlines.append(findings.prevalence_finding(result))
    parts = [_errors(result), _calibration(result)]
    if result.workers["sensitivity"].notna().any():
        parts += _crowd(result)
    return headlines, parts


def _errors(result: LabelledLog) -> Part:
    text = (
        f"A miss costs {result.miss_cost:g} and a false alarm {result.false_alarm_cost:g}, so a "
        f"task is labelled positive above {result.threshold:.3g}. These are expectations for "
        "the tasks outside gold: each counts as positive with the probability that pooled gives it."
    )
    figure = figures.trade_off(result.trade_off, result.threshold)
    return Part("Errors to expect", [text], {"trade-off": figure}, findings.trade_off_table(result))


def _calibration(result: LabelledLog | LabelledClasses) -> Part:
    title = "Measured errors and calibration"
    if result.scores.empty:
        return Part(title, [findings.unscored_finding(result)])
    text = ["Calibrated probabilities follow the dotted line; larger dots hold more tasks."]
    if GOLD in result.calibration:
        text.append("Each gold task was labelled by a fit that did not know its truth.")
        if isinstance(result, LabelledClasses):
            text.append("Gold is weighted to the estimated shares of the classes.")
        elif result.production.any():
            text.append(
                "For ECE, Brier and the dots, gold is weighted to the estimated prevalence, so "
                "with a rare class one task can move a small dot a long way."
            )
    text.append("Rates have 95% intervals.")
    if isinstance(result, LabelledLog):
        table, observed = findings.score_table(result), "Share truly positive"
    else:
        table, observed = class_findings.score_table(result), "Likeliest class was right"
    shown = {"calibration": figures.calibration(result.calibration, observed)}
    return Part(title, [" ".join(text)], shown, table)


def _crowd(result: LabelledLog) -> Iterator[Part]:
    workers = result.workers
    text = [
        findings.worker_finding(result),
        "Recall is the share of positives that a worker caught. Sensitivity is d', where 0 is "
        'guessing, and a bias above 0 leans to "no". All are measured '
        "against known truths, and elsewhere against the crowd's probability, with 95% intervals. "
        f"Careless means a sensitivity below {CARELESS} that is surely below {CARELESS_AT_MOST}.",
    ]
    flagged = workers[workers["flag"] != ""]
    table = _worker_table(flagged) if len(flagged) else None
    yield Part("Workers", text, {"workers": figures.workers(workers)}, table)

    shown = {}
    if result.drift is not None:
        shown["drift"] = figures.trend(result.drift.curve, "The worker's answers so far")
    yield Part("Drift", [findings.drift_finding(result)], shown)

    shown = {}
    if result.prevalence_effect is not None:
        title = f"Share of positives in the worker's last {RECENT} tasks"
        shown["prevalence-effect"] = figures.trend(result.prevalence_effect.curve, title)
    text = [findings.leaning_finding(result), findings.prevalence_finding(result)]
    yield Part("Prevalence effect", text, shown)

    yield _all_workers(workers, _worker_table(workers))


def _all_workers(workers: pd.DataFrame, shown: pd.DataFrame) -> Part:
    title = (
        "All workers" if len(workers) <= SHOWN_WORKERS else f"The {SHOWN_WORKERS} busiest workers"
    )
    return Part(title, table=shown, folded=True)


def _worker_table(workers: pd.DataFrame) -> pd.DataFrame:
    busiest = workers.nlargest(SHOWN_WORKERS, "answers")
    table = busiest[["worker", "answers", "gold_answers"]].copy()
    forms = {"recall": percent, "false_alarm_rate": percent, "sensitivity": "{:.2f}".format}
    for name, form in (forms | {"bias": "{:.2f}".format}).items():
        table[name] = [
            "" if np.isnan(value) else f"{form(value)} ({form(low)} to {form(high)})"
            for value, low, high in busiest[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
    return table.assign(flag=busiest["flag"]).rename(columns=lambda name: name.replace("_", " "))


def _tasks(result: LabelledLog | LabelledClasses) -> Iterator[Part]:
    if len(result.doubtful):
        text = (
            "The priority is the expected cost of a task's label, reduced where it already has "
            "many answers."
        )
        first = result.doubtful.head(SHOWN_TASKS)
        yield Part(
            "Tasks to judge again",
            [text],
            table=first[["task", "probability", "label", "votes", "priority"]],
        )
    gold = result.labels.loc[~result.production, ["task", "label", "votes", "crowd_probability"]]
    is_true = gold["label"] if isinstance(result, LabelledLog) else 1
    gap = (gold["crowd_probability"] - is_true).abs()
    if len(disputed := gap[gap > DISPUTED]):
        text = (
            f"The crowd is over {DISPUTED:.0%} sure of another class on {len(disputed):,} "
            "of the gold tasks. Check their truths, starting with these."
        )
        worst = disputed.nlargest(SHOWN_TASKS).index
        yield Part("Gold that the crowd disputes", [text], table=gold.loc[worst], folded=True)
