"""The rows to post: open tasks in order of priority, with gold among them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from labelsim.logs.cells import counted, listed, text
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.next.job import Job, Listing

WANTED = "answers_wanted"


class Batch(NamedTuple):
    rows: pd.DataFrame
    gold: int
    """How many of the rows."""
    notes: list[str]


def gold_share(plan: Scenario) -> float:
    return plan.gold.share + plan.monitor.share


def with_gold(job: Job, tasks: np.ndarray, wanted: np.ndarray, most_gold: float) -> Batch:
    """These production tasks in their order, each `wanted` so many times, and the plan's gold."""
    rows = job.production.rows.iloc[tasks].assign(**{WANTED: wanted}).reset_index(drop=True)
    share, notes = gold_share(job.plan), list[str]()
    count = int(min(round(len(tasks) * share / (1 - share)), most_gold))
    if count <= 0 or not len(job.gold):
        return Batch(rows, 0, notes)
    gold = _draw_gold(job, _presentable(job, notes), count)
    if len(gold) < count:
        notes.append(
            f"Gold is {len(gold) / (len(gold) + len(tasks)):.1%} of this batch and {share:.1%} of "
            f"the plan, for lack of more than {counted(len(gold), 'gold task')}. Batches of "
            f"--size {round(len(gold) / share)} would keep the plan's share."
        )
    after = (gold.lots(job.plan.seed, "place", len(tasks)) * (len(tasks) + 1)).astype(int) - 1
    # Gold wants as many answers as the task before it, so as to pass for one.
    extra = gold.rows.assign(**{WANTED: wanted[after.clip(0)]})
    if (rows["task"].dtype.kind in "iu") != (extra["task"].dtype.kind in "iu"):
        rows = rows.astype({"task": str})
    order = np.argsort(np.append(np.arange(len(tasks)), after), kind="stable")
    return Batch(pd.concat([rows, extra]).iloc[order].reset_index(drop=True), len(gold), notes)


def _presentable(job: Job, notes: list[str]) -> Listing:
    """The gold that has a cell wherever every production task has one."""
    production, gold = job.production.rows, job.gold
    blank = {name: text(gold.rows[name]).eq("") for name in production.columns[1:]}
    lacking = {
        name: cells
        for name, cells in blank.items()
        if cells.any() and text(production[name]).ne("").all()
    }
    if not lacking:
        return gold
    complete = ~np.any(list(lacking.values()), axis=0)
    outcome = "are left out" if complete.any() else "are posted blank, which gives them away"
    notes.append(
        f"{counted((~complete).sum(), 'gold task')} with nothing under {listed(lacking)} "
        f"{outcome}. Add those cells to the gold table, or the gold's rows to the list of tasks."
    )
    return gold.only(complete) if complete.any() else gold


def _draw_gold(job: Job, gold: Listing, count: int) -> Listing:
    """The least answered of each class, as near to the plan's prevalence as there is gold for."""
    plan = job.plan
    votes = np.zeros(len(gold)) if job.log is None else gold.from_log(job.log.answers.votes, 0)
    order = np.lexsort([gold.lots(plan.seed, "gold"), votes])
    positives, negatives = (order[gold.truth[order] == side] for side in (1, 0))
    prevalence = gold.truth.mean() if plan.gold.prevalence is None else plan.gold.prevalence
    mixed = plan.gold.share * prevalence + plan.monitor.share * plan.monitor.prevalence
    # Rounding by luck lets small batches have their share of the rarer class too.
    rounding = Draws(plan.seed).stream("next", "rounding", int(votes.sum())).random()
    wanted = int(count * mixed / gold_share(plan) + rounding)
    positives = positives[: max(wanted, count - len(negatives))]
    drawn = np.zeros(len(gold), bool)
    drawn[positives] = drawn[negatives[: count - len(positives)]] = True
    return gold.only(drawn)
