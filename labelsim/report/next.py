"""A step of a plan in sentences."""

from dataclasses import dataclass
from enum import Enum

import pandas as pd

from labelsim.logs.cells import counted
from labelsim.notes import Note
from labelsim.report.decision import Decision
from labelsim.report.names import joined
from labelsim.report.numerals import count_between, percent


class StreamDrift(Note):
    """The prevalence is not the plan's."""


class CrowdDrift(Note):
    """People err more than the plan assumed."""


class Stop(Enum):
    SETTLED = "every task is settled"
    BUDGET = "the budget is spent, though {} would have been worth more work"
    NOBODY_LEFT = "everyone has answered the {} still open, or has been removed"


@dataclass(frozen=True)
class Progress:
    tasks: pd.DataFrame
    workers: pd.DataFrame
    rows: int
    """Of the batch."""
    gold_rows: int
    spend: pd.Series
    budget: float | None
    expected: pd.DataFrame | None
    stop: Stop | None
    unfinished: int
    """The tasks that were closed only because the work had to stop."""
    first_truths: int
    """How many tasks an expert should label because there is no gold."""


ESTIMATED = (
    "The expected errors are estimated from the answers, so one that the whole crowd shares may go "
    "unseen. An expert's audit gives bounds that do not rest on the crowd."
)


def findings(step: Progress) -> list[str]:
    """Whether to go on, and then the spend and the people."""
    actions = step.tasks["action"].value_counts()
    settled, ask, review = (int(actions.get(name, 0)) for name in ("settled", "ask", "review"))
    progress = (
        f"{settled:,} of {counted(len(step.tasks), 'task')} settled "
        f"({percent(settled / len(step.tasks))}), {ask:,} to ask about and {review:,} to review, "
        f"after {step.tasks['votes'].mean():.2f} answers a task."
    )
    later = ask - (step.rows - step.gold_rows)
    held = f"Of those to ask about, {later:,} wait for a later batch." * (later > 0)
    lines = [Decision(_order(step, review), progress, held, _errors(step)), _spend(step)]
    if len(step.workers):
        people = step.workers["action"].value_counts()
        ask_on, rest, remove = (people.get(name, 0) for name in ("ask", "rest", "remove"))
        lines.append(f"People: keep asking {ask_on:,}, rest {rest:,} and remove {remove:,}.")
    return lines


def _order(step: Progress, reviews: int) -> str:
    if step.stop is not None:
        return f"Stop: {step.stop.value.format(counted(step.unfinished, 'task'))}."
    work = []
    if step.first_truths:
        work.append(f"have an expert label {counted(step.first_truths, 'task')} (there is no gold)")
    if step.rows:
        work.append(f"post {counted(step.rows, 'task')} ({step.gold_rows:,} of them gold)")
    if reviews:
        work.append(f"have the expert review {counted(reviews, 'task')}")
    return f"Go on: {joined(work)}."


def _spend(step: Progress) -> str:
    parts = [f"{value:,.2f} on {name}" for name, value in step.spend.items() if value]
    budget = "" if step.budget is None else f" of a budget of {step.budget:,.2f}"
    detail = f" ({', '.join(parts)})" if parts else ""
    return f"Spend so far: {step.spend.sum():,.2f}{budget}{detail}."


def _errors(step: Progress) -> str:
    if step.expected is None:
        return ""
    rows = step.expected.loc[["missed", "false_alarms", "positives"]].to_numpy()
    missed, false_alarms, positives = (count_between(*row) for row in rows)
    return (
        f"The labels so far miss about {missed} of {positives} positives, with {false_alarms} "
        "false alarms. Brackets are 95% intervals."
    )
