"""The page about a real log: its labels, their errors, and the crowd that gave the answers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from labelsim.analysis.labelled import GOLD
from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.trends import RECENT
from labelsim.logs.cells import counted, quoted
from labelsim.report.aggregate import findings
from labelsim.report.figures import labelled_log as figures
from labelsim.report.figures.bars import Bar, named_bars
from labelsim.report.figures.style import MISSED, NEUTRAL
from labelsim.report.numerals import count
from labelsim.report.page import Part, Report

TITLE = "The crowd and its labels"
SHOWN_ROWS = 10
"""Of tasks or workers. The files have them all."""
SHOWN_CLASSES, CLASS_BARS = 20, 6
DISPUTED, FEWEST_AGAINST = 0.8, 3
"""The share of a gold task's answers, and their number, that put its truth in doubt."""

Words = Sequence[str]


def two_class_report(
    result: LabelledLog, said: Words, caveats: Words, notes: Words, thresholds: pd.DataFrame
) -> Report:
    text = "To use another, give --threshold, or your own --miss-cost."
    parts = [Part("Other thresholds", [text], table=thresholds)]
    if result.workers["sensitivity"].notna().any():
        figure = {"workers": figures.workers(result.workers)}
        parts += [_workers(result.workers, said[-1], "sensitivity_high", figure), _drift(result)]
    parts += _shared(result, caveats, notes)
    return Report(TITLE, said, parts, caveats, _trade_off(result))


def class_report(
    result: LabelledClasses, said: Words, caveats: Words, notes: Words, classes: pd.DataFrame
) -> Report:
    text = "A task gets the class that would be dearest to miss: probability times cost."
    if not result.production.any():
        text = "Each gold task was labelled by a fit that did not know its truth."
    parts = [Part("Classes", [text], table=classes), _confusions(result)]
    if result.workers["accuracy"].notna().any():
        figure = {"workers": figures.class_workers(result.workers)}
        parts.append(_workers(result.workers, said[-1], "accuracy_high", figure))
    parts += _shared(result, caveats, notes)
    return Report(TITLE, said, parts, caveats, _missed_by_class(result))


def _trade_off(result: LabelledLog) -> Part:
    curve = result.trade_off.set_index("threshold").fillna(0)
    tasks = result.production.sum() or len(result.production)
    positives = result.counts.at["positives", "estimate"]
    errors = {
        "missed": positives * curve["miss_rate"],
        "false_alarms": (tasks - positives) * curve["false_alarm_rate"],
    }
    text = (
        f"A lower threshold misses fewer, and leaves more to review. A miss is priced at "
        f"{result.miss_cost:,g} and a false alarm at {result.false_alarm_cost:,g}; --miss-cost "
        "sets yours."
    )
    figure = figures.trade_off(pd.DataFrame(errors), result.threshold)
    return Part("Errors to expect at each threshold", [text], {"trade-off": figure})


def _missed_by_class(result: LabelledClasses) -> Part:
    tasks, missed = result.confusions.sum(axis=1), result.errors["missed"]
    bars = [
        Bar(
            f"Class {quoted(name)}",
            [lost, tasks[name] - lost],
            f"{count(lost)} of {count(tasks[name])}",
        )
        for name, lost in missed[result.errors["cost"].nlargest(CLASS_BARS).index].items()
    ]
    figure = named_bars(bars, {"Given another label": MISSED, "Labelled rightly": NEUTRAL}, "Tasks")
    text = f"The {len(bars)} of {len(tasks)} classes whose misses cost most."
    return Part("Tasks missed, by class", [text] * (len(bars) < len(tasks)), {"classes": figure})


def _confusions(result: LabelledClasses) -> Part:
    text = [
        "Each row is a class. On the left is the percentage of its answers that gave each class, "
        "and on the right the number of its tasks that are expected to have each label."
    ]
    errors = result.errors
    kept = errors.index.isin((errors["missed"] + errors["wrong"]).nlargest(SHOWN_CLASSES).index)
    if not kept.all():
        text.append(f"These are the {SHOWN_CLASSES} classes with the most errors.")
    tables = (table.loc[kept, kept] for table in (result.answer_confusions, result.confusions))
    return Part("Confusions", text, {"confusions": figures.confusions(*tables)})


def _workers(workers: pd.DataFrame, finding: str, at_best: str, figure: dict) -> Part:
    """The flagged who answered most, and then those who are most surely weak."""
    harm = workers["answers"] * (workers["flag"] != "")
    weakness = workers[at_best]
    order = pd.DataFrame({"harm": -harm, "weakness": weakness}).sort_values(["harm", "weakness"])
    shown = workers.loc[order.index[:SHOWN_ROWS]]
    table = shown[["worker", "answers"]].astype({"answers": float})
    for name, title in findings.RATE_TITLES.items():
        if name in shown:
            table[title] = findings.with_intervals(shown, name)
    if "mistakes" in shown:
        mistakes = shown["mistakes"].astype(str) + " for " + shown["mistakes_for"].astype(str)
        table["often mistakes"] = mistakes.where(shown["mistake_rate"].notna(), "")
    text = [
        finding,
        "A dot is a worker, larger for more answers, judged against known truths and "
        "elsewhere against the rest of the crowd. Careless means hardly better than guessing.",
    ]
    if unseen := int(workers.filter(findings.RATE_TITLES).isna().any(axis=1).sum()):
        text.append(f"For {unseen:,}, too few answers can be checked to place a dot.")
    if len(shown) < len(workers):
        text.append(f"The table has the {len(shown)} to look at first; --workers FILE writes all.")
    return Part("Workers", text, figure, table.assign(flag=shown["flag"]))


def _drift(result: LabelledLog) -> Part:
    trends = {
        "drift": (result.drift, "The worker's answers so far"),
        "prevalence-effect": (
            result.prevalence_effect,
            f"Share positive in their last {RECENT} tasks",
        ),
    }
    shown = {
        name: figures.trend(trend.curve, x_title)
        for name, (trend, x_title) in trends.items()
        if trend is not None and not trend.low <= 0 <= trend.high
    }
    said = (findings.leaning_finding, findings.drift_finding, findings.prevalence_finding)
    return Part("How workers lean and drift", [finding(result) for finding in said], shown)


def _shared(result: LabelledLog | LabelledClasses, caveats: Words, notes: Words) -> Iterator[Part]:
    if not result.scores.empty:
        yield _calibration(result)
    if len(result.doubtful):
        text = "Those on which one more answer is likely to save most."
        first = result.doubtful.head(SHOWN_ROWS)[["task", "probability", "label", "votes"]]
        yield Part("Tasks to judge again", [text], table=first)
    if len(disputed := _disputed_gold(result)):
        text = (
            f"Nearly all answers go against the truth of {counted(len(disputed), 'gold task')}. "
            "Check those truths, starting with these."
        )
        yield Part("Gold that the crowd disputes", [text], table=disputed.head(SHOWN_ROWS))
    yield Part("How the log was read", [note for note in notes if note not in caveats])


def _disputed_gold(result: LabelledLog | LabelledClasses) -> pd.DataFrame:
    """By the answers, since a probability also counts it against a task that its class is rare."""
    answers = result.answers
    said = answers.value > 0.5 if answers.classes == 2 else answers.value
    against = np.bincount(answers.task, said != answers.gold_truth[answers.task], answers.tasks)
    table = result.labels[["task", "label", "votes"]].assign(against=against)
    disputed = answers.gold & (against >= np.maximum(DISPUTED * answers.votes, FEWEST_AGAINST))
    table = table[disputed].sort_values("against", ascending=False, kind="stable")
    return table.rename(columns={"label": "truth", "votes": "answers"})


def _calibration(result: LabelledLog | LabelledClasses) -> Part:
    text = "Probabilities that can be trusted follow the dotted line; larger dots hold more tasks."
    if GOLD in result.calibration:
        text += (
            " Each gold task was labelled without its truth. Gold is weighted to be like the other "
            "tasks, so one task of a rare class can move a small dot far."
        )
    two = isinstance(result, LabelledLog)
    bins = {findings.CHECKED_ON[name].capitalize(): own for name, own in result.calibration.items()}
    figure = figures.calibration(bins, "Share truly positive" if two else "Share labelled rightly")
    table = findings.score_table(result)
    return Part("Checked against known truths", [text], {"calibration": figure}, table)
