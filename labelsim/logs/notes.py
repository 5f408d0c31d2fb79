"""The sentences that say what was read from a log, and what was left out."""

import numpy as np
import pandas as pd

from labelsim.logs.cells import counted, listed, place, quoted
from labelsim.logs.note_kinds import Dropped, ReadAs
from labelsim.logs.ticks import ClassColumn


def on_columns(
    answers: int, tasks: int, workers: int, origins: dict[str, str], unused: list[str]
) -> str:
    size = " by ".join([counted(answers, "answer"), counted(workers, "worker")])
    size += f" to {counted(tasks, 'task')}"
    # A name in brackets is not one of the user's columns, and says where the cells came from.
    roles = [
        f"{role} {name if name[:1] == '(' else quoted(name)}" for role, name in origins.items()
    ]
    left_out = f" Did not use {listed(unused, 6)}." if unused else ""
    return ReadAs("Read {}: {}.{}", size, ", ".join(roles), left_out)


def on_unanswered(answers: ClassColumn | None, answered: np.ndarray, rows: pd.Index) -> list[str]:
    if answered.all():
        return []
    blank, first = counted((~answered).sum(), "row"), place(rows, int(np.argmin(answered)))
    if answers is None:
        return [Dropped("Dropped {} with no slider answer (the first is {}).", blank, first)]
    words = [
        f"{quoted(' and '.join(answers.spellings[key] for key in keys))} {count:,}"
        for keys, count in answers.tally(~answered).most_common(12)
        if keys
    ]
    spelled = f"{', '.join(words)}; " if words else ""
    return [Dropped("Dropped {} with no answer ({}the first is {}).", blank, spelled, first)]
