"""One step of a plan: from the answers so far to what to do now."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.estimates import estimate_errors
from labelsim.crowd.screening import wave
from labelsim.engine.loading import ScenarioSource
from labelsim.logs.cells import counted
from labelsim.logs.errors import InputError
from labelsim.logs.exporting import write_csv
from labelsim.logs.files import write_text
from labelsim.logs.sources import Sources
from labelsim.logs.task_lists import Tasks
from labelsim.outputs import output_folder
from labelsim.report.next import Progress, Stop, findings
from labelsim.workflows.next.batch import WANTED, gold_share, luck, with_gold
from labelsim.workflows.next.decisions import Decisions
from labelsim.workflows.next.drift import drift_warnings
from labelsim.workflows.next.job import Job, read_job, read_plan

FIRST_TRUTHS, ENOUGH_OF_EACH = 60, 10
"""Without gold, an expert is offered so many tasks, until there are enough truths of each class."""
_TABLES = ("tasks", "workers", "batch", "for_expert")
LABEL_STUDIO = "batch.label-studio.json"
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    """What to do now. It depends on nothing but the log, the tasks and the plan."""

    tasks: pd.DataFrame
    """The labels of every production task, and its `action`: `settled`, `ask` or `review`."""
    workers: pd.DataFrame
    """Each person's record, and their `action`: `ask`, `rest` or `remove`."""
    batch: pd.DataFrame
    """What to post, in order of priority. Nothing in it tells gold from the rest."""
    for_expert: pd.DataFrame
    """The tasks for an expert, best first, with an empty `truth` to fill in."""
    done: bool
    spend: pd.Series
    """So far, on `answers`, `prizes`, `gold` and `reviews`."""
    expected: pd.DataFrame | None
    """The rates and counts of errors among the tasks labelled so far, with 95% intervals."""
    findings: list[str]
    warnings: list[str]
    """How the stream or the crowd has drifted from the plan."""
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join([*self.warnings, *self.findings])

    @property
    def label_studio(self) -> list[dict[str, Any]]:
        """The batch as Label Studio imports it."""
        rows = self.batch.drop(columns=WANTED).to_json(
            orient="records", date_format="iso", double_precision=15, default_handler=str
        )
        return [{"data": data} for data in json.loads(rows)]

    def write(
        self, out: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()
    ) -> list[str]:
        """Write the tables as CSV and the batch as JSON too, and return any notes on them."""
        names = [*(f"{name}.csv" for name in _TABLES), LABEL_STUDIO]
        with output_folder(out, "next", names, force=force, inputs=inputs) as folder:
            notes = [
                note.replace(str(folder), str(out))
                for name in _TABLES
                for note in write_csv(getattr(self, name), folder / f"{name}.csv")
            ]
            write_text(json.dumps(self.label_studio), folder / LABEL_STUDIO)
        return notes


def next_batch(
    log: Sources | None = None,
    *,
    tasks: Tasks,
    plan: ScenarioSource,
    size: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    **read_options: Any,
) -> Step:
    """Take the next step of a plan: which tasks are settled, whom to ask, and what to post.

    `log` holds every answer so far, and may be empty. `tasks` is a file, a table or a list of
    names, and `plan` a scenario with any `overrides`. `size` is the most rows in the batch. Other
    keywords, such as `gold`, `reviews` and `scores`, go to `read_log`.

    >>> step = labelsim.next_batch(None, tasks=["a", "b", "c"], plan="adaptive")
    >>> len(step.batch), step.done
    (3, False)
    """
    if size is not None and size < 1:
        raise InputError(f"The size of a batch is {size}. Give a number above 0.")
    job = read_job(log, tasks, read_plan(plan, overrides), read_options)
    decisions, notes, spend = Decisions(job), list(job.notes), _spend(job)
    budget = job.plan.plan.budget
    money = np.inf if budget is None else max(budget - spend.sum(), 0) + _ROUNDING

    asked, stop = decisions.wanted > 0, Stop.SETTLED
    if decisions.nobody_left and decisions.crowd_is_complete:
        asked, stop = np.zeros_like(asked), Stop.NOBODY_LEFT
    elif decisions.nobody_left:
        notes.append(
            f"Everyone in the log has answered the {counted(asked.sum(), 'open task')}, so only "
            f"new people can. The plan has {job.plan.people:,}; if no more will come, lower its "
            "crowd's count, and labels.votes with it."
        )
    adaptive = job.plan.contest.routing == "adaptive"
    if job.log is None and size is None and adaptive and job.plan.adaptive.best_share < 1:
        notes.append(
            "The plan counts on passing over weak workers early. If your platform can, post small "
            "batches with --size; if not, plan with adaptive.best_share = 1."
        )
    batch = _batch(decisions, asked, size, money, notes)
    if asked.any() and batch.empty:
        asked, stop = np.zeros_like(asked), Stop.BUDGET
    reviews = worthwhile = decisions.reviews(asked)
    if job.plan.review is not None:
        money -= batch[WANTED].sum() * job.plan.mean_price
        reviews = reviews[np.arange(1, len(reviews) + 1) * job.plan.review.price <= money]
    unfinished = decisions.wanted > 0
    if len(reviews) < len(worthwhile):
        unfinished[worthwhile], stop = True, Stop.BUDGET

    action = np.where(asked, "ask", "settled")
    action[reviews] = "review"
    done = not asked.any() and not len(reviews)
    first_truths = _first_truths(decisions, reviews) if not done else reviews
    labels, expected = decisions.labels.assign(action=action), _expected(job)
    progress = Progress(
        tasks=labels,
        workers=decisions.workers,
        batch=batch,
        spend=spend,
        budget=budget,
        expected=expected,
        stop=stop if done else None,
        unfinished=int(unfinished.sum()),
        first_truths=len(first_truths),
    )
    for_expert = job.production.rows.iloc[np.append(reviews, first_truths)].assign(truth="")
    return Step(
        tasks=labels,
        workers=decisions.workers,
        batch=batch,
        for_expert=for_expert.reset_index(drop=True),
        done=done,
        spend=spend,
        expected=expected,
        findings=findings(progress),
        warnings=drift_warnings(job),
        notes=notes,
    )


def _spend(job: Job) -> pd.Series:
    """At the plan's prices. Prizes are those that would be due if the work ended now."""
    plan, gold = job.plan, job.gold.truth
    given = np.zeros(0) if job.log is None else np.bincount(job.log.answers.worker)
    reviews = np.count_nonzero(job.production.truth != UNKNOWN)
    spend = {
        "answers": (given.sum() + job.answered_again) * plan.mean_price,
        "prizes": sum(plan.contest.prizes[: np.count_nonzero(given >= plan.contest.min_trials)]),
        "gold": np.where(gold, plan.costs.gold_positive, plan.costs.gold_negative).sum(),
        "reviews": 0 if plan.review is None else reviews * plan.review.price,
    }
    return pd.Series(spend, dtype=float)


def _batch(
    decisions: Decisions, asked: np.ndarray, size: int | None, money: float, notes: list[str]
) -> pd.DataFrame:
    """Tasks with the fewest answers come first, and of those the ones with most at stake."""
    job, tasks = decisions.job, np.flatnonzero(asked)
    order = luck(job.plan, job.production.only(asked), "queue")
    # Rounded, so that the last digits of a sum decide nothing.
    risk, votes = decisions.risk[tasks].round(6), decisions.votes[tasks]
    tasks = tasks[np.lexsort([order, -risk, ~decisions.sampled[tasks], votes])]
    if job.screens:
        room = wave(int(np.count_nonzero(decisions.votes)))
        tasks = np.delete(tasks, np.s_[room : np.count_nonzero(votes == 0)])
    rows_per_task = 1 / (1 - gold_share(job.plan)) if len(job.gold) else 1
    if size is not None:
        tasks = tasks[: max(round(size / rows_per_task), size - len(job.gold), 1)]
    price = job.plan.mean_price
    affordable = money / price if price else np.inf
    # Short of money, every task gets fewer answers before any gets none.
    each = max(affordable / rows_per_task / max(asked.sum(), 1), 1)
    wanted = np.minimum(decisions.wanted[tasks], each).astype(int)
    paid_for = wanted.cumsum() * rows_per_task <= affordable
    batch = with_gold(job, tasks[paid_for], wanted[paid_for], notes)
    return batch[batch[WANTED].cumsum() <= affordable]


def _first_truths(decisions: Decisions, reviews: np.ndarray) -> np.ndarray:
    """Without gold: by turns one of the likeliest positives, which chance would seldom find in a
    rare stream, and any task at all."""
    job, truth = decisions.job, decisions.production.truth
    if len(job.gold) or min(np.count_nonzero(truth == side) for side in (0, 1)) >= ENOUGH_OF_EACH:
        return np.empty(0, int)
    anyhow = np.argsort(luck(job.plan, job.production, "first truths"))
    anyhow = anyhow[decisions.unknown[anyhow] & ~np.isin(anyhow, reviews)]
    likeliest = anyhow[np.argsort(-decisions.belief[anyhow].round(6), kind="stable")]
    return pd.unique(np.column_stack([likeliest, anyhow])[:FIRST_TRUTHS].ravel())[:FIRST_TRUTHS]


def _expected(job: Job) -> pd.DataFrame | None:
    if job.log is None:
        return None
    listed = job.production.in_log(np.True_, job.log.answers.tasks)
    if not job.log.answers.votes[listed].any():
        return None
    return estimate_errors(job.log.model, listed, job.log.labels["label"].to_numpy() == 1)
