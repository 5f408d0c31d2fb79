"""Sharing a batch out among a team in which everyone has a project of their own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelsim.logs.cells import text
from labelsim.workflows.next.batch import WANTED
from labelsim.workflows.next.job import Job


def share_out(
    job: Job, batch: pd.DataFrame, workers: pd.DataFrame, people: Sequence[str]
) -> dict[str, list[int]]:
    """Each person's rows. A task goes to the least loaded of those who have not answered it, and
    to someone who should rest only if nobody else can take it."""
    action = dict(zip(text(workers["worker"]), workers["action"], strict=True))
    shares: dict[str, list[int]] = {name: [] for name in people if action.get(name) != "remove"}
    met = set()
    if job.log is not None:
        log, answers = job.log.log, job.log.log.answers
        names = np.empty(answers.tasks, object)
        for listing in (job.production, job.gold):
            logged = listing.place >= 0
            names[listing.place[logged]] = text(listing.rows["task"])[logged]
        met = set(
            zip(names[answers.task], log.worker_names.astype(str)[answers.worker], strict=True)
        )
    for row, (task, wanted) in enumerate(zip(text(batch["task"]), batch[WANTED], strict=True)):
        free = [name for name in shares if (task, name) not in met]
        free.sort(key=lambda name: (action.get(name) == "rest", len(shares[name])))
        for name in free[:wanted]:
            shares[name].append(row)
    return {name: rows for name, rows in shares.items() if rows}
