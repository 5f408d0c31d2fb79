"""Resampled crowds: which answers stand for each task in each dataset."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelsim.compiled import kernel
from labelsim.crowd.answers import Answers, offsets


@dataclass(frozen=True, eq=False)
class Crowds:
    """`rows[starts[t] : starts[t + 1], r]` are the answers to task t in resample r."""

    rows: np.ndarray
    starts: np.ndarray

    @cached_property
    def votes(self) -> np.ndarray:
        return np.diff(self.starts)

    def first(self, size: int) -> "Crowds":
        """Smaller crowds, nested in these."""
        starts = offsets(votes := np.minimum(self.votes, size))
        places = np.arange(starts[-1]) + np.repeat((self.starts - starts)[:-1], votes)
        return Crowds(self.rows.take(places, axis=0), starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Resamples x tasks: the mean of one value per answer, and NaN where a task has none."""
        means = np.empty((self.rows.shape[1], len(self.starts) - 1))
        _mean(values, self.rows, self.starts, means)
        return means


def everyone(answers: Answers) -> Crowds:
    """One dataset that holds every answer."""
    return Crowds(np.arange(len(answers.task), dtype=np.int32).reshape(-1, 1), answers.starts)


def resample(
    answers: Answers, votes: int, task_tickets: np.ndarray, worker_tickets: np.ndarray
) -> Crowds:
    """Draw up to `votes` answers per task without replacement, once per column of tickets.

    Tickets are random uint32 numbers. The people whose ticket, mixed with the task's, is lowest
    are drawn, so two arms with the same tickets draw the same people wherever they can.
    """
    starts = offsets(np.minimum(answers.votes, votes))
    resamples = task_tickets.shape[1]
    rows = np.empty((starts[-1], resamples), np.int32)
    lowest = np.empty((np.diff(starts).max(initial=0), resamples), np.uint32)
    tickets = (task_tickets, worker_tickets, np.empty(resamples, np.uint32), lowest)
    _lowest_tickets(answers.worker, answers.starts, starts, *tickets, rows)
    return Crowds(rows, starts)


@kernel()
def _lowest_tickets(
    worker: np.ndarray,
    answer_starts: np.ndarray,
    starts: np.ndarray,
    task_tickets: np.ndarray,
    worker_tickets: np.ndarray,
    entry: np.ndarray,
    lowest: np.ndarray,
    rows: np.ndarray,
) -> None:
    resamples = len(entry)
    for task in range(len(starts) - 1):
        votes, first = starts[task + 1] - starts[task], answer_starts[task]
        answers = answer_starts[task + 1] - first
        # An entry is a mixed ticket whose low bits say which of the task's answers it is.
        low_bits = 0
        while low_bits < answers - 1:
            low_bits = 2 * low_bits + 1
        for answer in range(answers):
            person = worker[first + answer]
            for r in range(resamples):
                mixed = (task_tickets[task, r] ^ worker_tickets[person, r]) * 0x9E3779B1
                entry[r] = mixed & ~low_bits | answer
            if answer < votes:
                for r in range(resamples):
                    lowest[answer, r] = 0xFFFFFFFF
            # An insertion sort without branches, so that it vectorises across resamples.
            for place in range(answer + 1 if answer < votes else votes):
                for r in range(resamples):
                    held, new = lowest[place, r], entry[r]
                    lowest[place, r] = held if held < new else new
                    entry[r] = new if held < new else held
        for place in range(votes):
            for r in range(resamples):
                rows[starts[task] + place, r] = first + (lowest[place, r] & low_bits)


@kernel()
def _mean(values: np.ndarray, rows: np.ndarray, starts: np.ndarray, means: np.ndarray) -> None:
    for task in range(len(starts) - 1):
        for r in range(rows.shape[1]):
            total = 0.0
            for place in range(starts[task], starts[task + 1]):
                total += values[np.uint32(rows[np.uint64(place), r])]
            means[r, task] = total / (starts[task + 1] - starts[task])
