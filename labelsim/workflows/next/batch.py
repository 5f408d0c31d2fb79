"""The rows to post: open tasks in order of priority, with gold among them."""

import numpy as np
import pandas as pd

from labelsim.logs.cells import counted, listed, text
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.next.job import Job, Listing

WANTED = "answers_wanted"


def luck(plan: Scenario, tasks: Listing, purpose: str) -> np.ndarray:
    """Per task: a number from 0 to 1 that only its name, the plan's seed and `purpose` decide."""
    key = f"{Draws(plan.seed).key('next', purpose):016x}"
    names = text(tasks.rows["task"]).to_numpy(object)
    return pd.util.hash_array(names, hash_key=key, categorize=False) / 2.0**64


def gold_share(plan: Scenario) -> float:
    return plan.gold.share + plan.monitor.share


def with_gold(job: Job, tasks: np.ndarray, wanted: np.ndarray, notes: list[str]) -> pd.DataFrame:
    """These production tasks in their order, each `wanted` so many times, and the plan's gold."""
    rows = job.production.rows.iloc[tasks].assign(**{WANTED: wanted})
    share = gold_share(job.plan)
    count = round(len(tasks) * share / (1 - share))
    if not count or not len(job.gold):
        return rows.reset_index(drop=True)
    gold = _draw_gold(job, _presentable(job, notes), count)
    if len(gold) < count:
        notes.append(
            f"Gold is {len(gold) / (len(gold) + len(tasks)):.1%} of this batch and {share:.1%} of "
            f"the plan, because there are only {counted(len(gold), 'gold task')} to post. Batches "
            f"of --size {round(len(gold) / share)} would keep the plan's share."
        )
    # Gold wants as many answers as the task before it, so as to pass for one.
    after = (luck(job.plan, gold, f"place {len(tasks)}") * (len(tasks) + 1)).astype(int) - 1
    extra = gold.rows.assign(**{WANTED: wanted[after.clip(0)]})
    if (rows["task"].dtype.kind in "iu") != (extra["task"].dtype.kind in "iu"):
        rows = rows.astype({"task": str})
    order = np.argsort(np.append(np.arange(len(tasks)), after), kind="stable")
    return pd.concat([rows, extra]).iloc[order].reset_index(drop=True)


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
    order = np.lexsort([luck(plan, gold, "gold"), votes])
    positives, negatives = (order[gold.truth[order] == side] for side in (1, 0))
    prevalence = gold.truth.mean() if plan.gold.prevalence is None else plan.gold.prevalence
    mixed = plan.gold.share * prevalence + plan.monitor.share * plan.monitor.prevalence
    # Rounding by luck lets small batches have their share of the rarer class too.
    rounding = luck(plan, gold, f"rounding {votes.sum():.0f}")[0]
    wanted = int(count * mixed / gold_share(plan) + rounding)
    positives = positives[: max(wanted, count - len(negatives))]
    drawn = np.zeros(len(gold), bool)
    drawn[positives] = drawn[negatives[: count - len(positives)]] = True
    return gold.only(drawn)
