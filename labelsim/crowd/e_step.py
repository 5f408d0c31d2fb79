"""One pass over the answers: what each task probably is, and what each worker probably faced."""

from dataclasses import dataclass

import numpy as np

from labelsim.compiled import kernel
from labelsim.crowd.answers import UNKNOWN, offsets
from labelsim.crowd.looks import BY_CLASS

_STATE_WEIGHTS = BY_CLASS.sum(axis=0)
_BLOCK = 4096


@dataclass(frozen=True)
class CodedAnswers:
    """The answers to task t are in `cells[starts[t] : starts[t + 1]]`."""

    cells: np.ndarray
    starts: np.ndarray
    truth: np.ndarray

    def of(self, tasks: np.ndarray) -> "CodedAnswers":
        """The tasks that a mask marks."""
        if tasks.all():
            return self
        votes = np.diff(self.starts)
        cells = self.cells[np.repeat(tasks, votes)]
        return CodedAnswers(cells, offsets(votes[tasks]), self.truth[tasks])


@dataclass(frozen=True)
class Expectations:
    ratio: np.ndarray
    """Per task: how much likelier its answers are if it is positive."""
    counts: np.ndarray
    """Cells x states: expected answers."""
    states: np.ndarray
    """Expected tasks in each state."""


def e_step(answers: CodedAnswers, table: np.ndarray, prevalence: float) -> Expectations:
    """`table` holds cells x states log-likelihoods."""
    counts, states = np.zeros_like(table), np.zeros(table.shape[1])
    ratio = np.empty(len(answers.truth))
    for first in range(0, len(ratio), _BLOCK):
        block, starts = slice(first, first + _BLOCK), answers.starts[first : first + _BLOCK + 1]
        likelihood = likelihoods(answers.cells, starts, table)
        classes = likelihood @ BY_CLASS.T
        ratio[block] = classes[:, 1] / classes[:, 0]
        likelihood *= _STATE_WEIGHTS
        truth = answers.truth[block]
        _share_out(answers.cells, starts, truth, likelihood, classes, prevalence, counts, states)
    return Expectations(ratio, counts, states)


def next_prevalence(
    ratio: np.ndarray, prevalence: float, even_tasks: float, rounds: int = 3
) -> float:
    """A few rounds of expectation-maximisation, with `even_tasks` of each class added."""
    for _ in range(rounds):
        positives = (ratio / (ratio + (1 - prevalence) / prevalence)).sum()
        prevalence = float(positives + even_tasks) / (len(ratio) + 2 * even_tasks)
    return prevalence


def likelihoods(cells: np.ndarray, starts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Tasks x states, each row scaled to a largest value of 1."""
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    _add_up(cells, starts, table, sums)
    return np.exp(sums, out=sums)


@kernel(fastmath=True)
def _add_up(cells: np.ndarray, starts: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    states = table.shape[1]
    for task in range(len(sums)):
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            cell = cells[row]
            for state in range(states):
                sums[task, state] += table[cell, state]
        most = sums[task, 0]
        for state in range(states):
            most = max(most, sums[task, state])
        for state in range(states):
            # The floor keeps clear of denormal numbers, which are slow.
            sums[task, state] = max(sums[task, state] - most, np.float32(-30))


@kernel(fastmath=True)
def _share_out(
    cells: np.ndarray,
    starts: np.ndarray,
    truth: np.ndarray,
    likelihood: np.ndarray,
    classes: np.ndarray,
    prevalence: float,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    states = likelihood.shape[1]
    for task in range(len(truth)):
        prior = prevalence if truth[task] == UNKNOWN else float(truth[task])
        total = (1 - prior) * classes[task, 0] + prior * classes[task, 1]
        no, yes = np.float32((1 - prior) / total), np.float32(prior / total)
        for state in range(states):
            likelihood[task, state] *= no if 2 * state < states else yes
            totals[state] += likelihood[task, state]
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            cell = cells[row]
            for state in range(states):
                counts[cell, state] += likelihood[task, state]
