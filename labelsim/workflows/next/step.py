"""One step of a plan: from the answers so far to what to do now."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsim.crowd.estimates import estimate_errors
from labelsim.crowd.screening import wave
from labelsim.engine.loading import ScenarioSource
from labelsim.logs.errors import InputError
from labelsim.logs.exporting import write_csv
from labelsim.logs.files import write_text
from labelsim.logs.sources import Sources
from labelsim.logs.task_lists import Tasks
from labelsim.outputs import output_folder
from labelsim.report.next import Progress, Stop, findings
from labelsim.sim.tasks import positives_among
from labelsim.workflows.next.batch import WANTED, Batch, gold_share, with_gold
from labelsim.workflows.next.decisions import Decisions
from labelsim.workflows.next.drift import drift_warnings
from labelsim.workflows.next.job import Job, read_job, read_plan
from labelsim.workflows.next.shares import share_out

LABEL_STUDIO = "batch.label-studio.json"
_TABLES = ("tasks", "workers", "batch", "for_expert")
_ROUNDING = 1e-9


class Step:
    """What to do now. It depends on nothing but the log, the tasks and the plan."""

    def __init__(self, job: Job, size: int | None) -> None:
        self._job, self._decisions = job, Decisions(job)
        plan, decisions = job.plan, self._decisions
        budget = np.inf if plan.plan.budget is None else plan.plan.budget
        money = max(budget - self.spend.sum(), 0) + _ROUNDING

        self._unfinished = asked = decisions.wanted > 0
        self._stop = Stop.SETTLED
        if decisions.nobody_left and decisions.crowd_is_complete:
            asked, self._stop = np.zeros_like(asked), Stop.NOBODY_LEFT
        self._batch = _batch(decisions, asked, size, money)
        if asked.any() and self._batch.rows.empty:
            asked, self._stop = np.zeros_like(asked), Stop.BUDGET
        self._reviews = reviews = decisions.reviews(asked)
        if plan.review is not None:
            money -= self._batch.rows[WANTED].sum() * plan.mean_price
            self._reviews = reviews[np.arange(1, len(reviews) + 1) * plan.review.price <= money]
        if len(self._reviews) < len(reviews):
            self._unfinished[reviews], self._stop = True, Stop.BUDGET
        action = asked.astype(int)
        action[self._reviews] = 2

        self.tasks = decisions.labels.assign(action=pd.Index(["settled", "ask", "review"])[action])
        """The labels of every production task, and its `action`: `settled`, `ask` or `review`."""
        self.batch = self._batch.rows
        """What to post, in order of priority. Nothing in it tells gold from the rest."""
        self.done = not action.any()
        self.notes = [*job.notes, *self._batch.notes, *self._advice(size)]
        """What was read, and where the plan could not be followed."""

    def __repr__(self) -> str:
        return "\n".join([*self.warnings, *self.findings])

    @property
    def workers(self) -> pd.DataFrame:
        """Each person's record, and their `action`: `ask`, `rest` or `remove`."""
        return self._decisions.workers

    @cached_property
    def for_expert(self) -> pd.DataFrame:
        """The tasks for an expert, best first, with an empty `truth` to fill in."""
        first = self._reviews if self.done else self._decisions.first_truths
        tasks = pd.unique(np.append(self._reviews, first))
        return self._job.production.rows.iloc[tasks].assign(truth="").reset_index(drop=True)

    @cached_property
    def spend(self) -> pd.Series:
        """So far, at the plan's prices and leaving out a pilot's. `prizes` are those that would be
        due if work ended now."""
        job, plan, pilot = self._job, self._job.plan, self._job.plan.reused_pilot
        given = np.zeros(0) if job.log is None else np.bincount(job.log.answers.worker)
        winners = np.count_nonzero(given >= plan.contest.min_trials)
        answers = given.sum() + job.answered_again - job.from_pilot
        gold = np.bincount(job.gold.truth, minlength=2)
        if pilot and 2 * job.from_pilot >= pilot.count * pilot.votes:
            positives = positives_among(pilot.count, pilot.prevalence)
            gold = (gold - [pilot.count - positives, positives]).clip(0)
        spend = {
            "answers": answers * plan.mean_price,
            "prizes": sum(plan.contest.prizes[:winners]),
            "gold": gold @ [plan.costs.gold_negative, plan.costs.gold_positive],
            "scores": 0 if plan.assistant is None else len(job.production) * plan.assistant.price,
            "reviews": 0 if plan.review is None else self._decisions.reviewed * plan.review.price,
        }
        return pd.Series(spend, dtype=float)

    @cached_property
    def expected(self) -> pd.DataFrame | None:
        """Rates and counts of errors among the tasks labelled so far, with 95% intervals."""
        if (log := self._job.log) is None or not self._decisions.votes.any():
            return None
        listed = self._job.production.in_log(np.True_, log.answers.tasks)
        positive = self._job.production.in_log(self.tasks["label"].to_numpy() == 1, len(listed))
        return estimate_errors(log.model, listed, positive)

    @cached_property
    def warnings(self) -> list[str]:
        """How the stream or the crowd has drifted from the plan, and what it needs and lacks."""
        return [*self._job.warnings, *drift_warnings(self._job, self.expected)]

    @cached_property
    def findings(self) -> list[str]:
        """Progress, spend, expected errors, and whether to stop, in sentences."""
        progress = Progress(
            tasks=self.tasks,
            workers=self.workers,
            rows=len(self.batch),
            gold_rows=self._batch.gold,
            spend=self.spend,
            budget=self._job.plan.plan.budget,
            expected=self.expected,
            stop=self._stop if self.done else None,
            unfinished=int(self._unfinished.sum()),
            first_truths=len(self.for_expert) - len(self._reviews),
        )
        return findings(progress)

    @property
    def label_studio(self) -> list[dict[str, Any]]:
        """The batch as Label Studio imports it."""
        rows = self.batch.drop(columns=WANTED).to_json(
            orient="records", date_format="iso", double_precision=15, default_handler=str
        )
        return [{"data": data} for data in json.loads(rows)]

    def write(
        self,
        out: str | Path,
        *,
        force: bool = False,
        inputs: Iterable[Path] = (),
        people: Sequence[str] = (),
    ) -> list[str]:
        """Write the tables as CSV and the batch as JSON too, and return any notes on them.

        Workers who are named in `people` also get their shares of the batch, as `people/NAME.json`.
        """
        names = [*(f"{name}.csv" for name in _TABLES), LABEL_STUDIO]
        with output_folder(out, "next", names, force=force, inputs=inputs) as folder:
            guarded = [write_csv(getattr(self, name), folder / f"{name}.csv") for name in _TABLES]
            write_text(json.dumps(posted := self.label_studio), folder / LABEL_STUDIO)
            shares = share_out(self._job, self.batch, self.workers, people) if people else {}
            for name, rows in shares.items():
                file = folder / "people" / f"{'-'.join(Path(name).parts).lstrip('/-')}.json"
                write_text(json.dumps([posted[row] for row in rows]), file)
        note = (
            "In the CSV files, text that looks like a formula gained a leading apostrophe, so that "
            f"no spreadsheet runs it. {LABEL_STUDIO} has the exact text."
        )
        return [note] if any(guarded) else []

    def _advice(self, size: int | None) -> list[str]:
        plan = self._job.plan
        if self._decisions.nobody_left and len(self.batch):
            return [
                "Everyone in the log has answered the open tasks, so only new people can. The plan "
                f"has {plan.people:,}; if no more will come, lower its crowd's count, and "
                "the answers per task (labels.votes) with it."
            ]
        is_choosy = plan.contest.routing == "adaptive" and plan.adaptive.best_share < 1
        if is_choosy and size is None and self._job.log is None:
            return [
                "The plan counts on passing over weak workers early. If your platform can, post "
                "small batches with --size; if not, plan to ask everyone (adaptive.best_share)."
            ]
        return []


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
    return Step(read_job(log, tasks, read_plan(plan, overrides), read_options), size)


def _batch(decisions: Decisions, asked: np.ndarray, size: int | None, money: float) -> Batch:
    """Tasks with the fewest answers come first, and of those the ones with most at stake."""
    job, tasks = decisions.job, np.flatnonzero(asked)
    lots = job.production.lots(job.plan.seed, "queue")[tasks]
    risk, votes = decisions.risk[tasks], decisions.votes[tasks]
    tasks = tasks[np.lexsort([lots, -risk, ~decisions.sampled[tasks], votes])]
    if job.screens:
        room = wave(int(np.count_nonzero(decisions.votes)))
        tasks = np.delete(tasks, np.s_[room : np.count_nonzero(votes == 0)])
    rows_per_task = 1 / (1 - gold_share(job.plan)) if len(job.gold) else 1
    if size is not None:
        tasks = tasks[: max(round(size / rows_per_task), size - len(job.gold), 1)]

    affordable = money / job.plan.mean_price if job.plan.mean_price else np.inf
    # Short of money, every task gets fewer answers before any gets none.
    each = max(affordable / rows_per_task / max(asked.sum(), 1), 1)
    wanted = np.minimum(decisions.wanted[tasks], each).astype(int)
    paid_for = wanted.cumsum() * rows_per_task <= affordable
    tasks, wanted = tasks[paid_for], wanted[paid_for]
    spare = (affordable - wanted.sum()) / wanted.max(initial=1)
    return with_gold(job, tasks, wanted, min(spare, (size or np.inf) - len(tasks)))
