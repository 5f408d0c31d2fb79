"""One pass over the answers: what each task probably is, and what each worker probably faced."""

from dataclasses import dataclass

import numpy as np

from labelsim.compiled import kernel
from labelsim.crowd.answers import UNKNOWN, offsets
from labelsim.crowd.looks import WEIGHTS

_STATE_WEIGHTS = np.tile(WEIGHTS, 2).astype(np.float32)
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
        known = answers.cells, starts, answers.truth[block], _STATE_WEIGHTS, prevalence
        _share_out(*known, likelihood, ratio[block], counts, states)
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
    for task in range(len(sums)):
        most = sums[task, 0]
        for state in range(states):
            most = sums[task, state] if sums[task, state] > most else most
        for state in range(states):
            # The floor keeps clear of denormal numbers, which are slow.
            below = sums[task, state] - most
            sums[task, state] = below if below > -30 else np.float32(-30)


@kernel(fastmath=True)
def _share_out(
    cells: np.ndarray,
    starts: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    prevalence: float,
    likelihood: np.ndarray,
    ratio: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    states = likelihood.shape[1]
    for task in range(len(truth)):
        if_no = if_yes = np.float32(0)
        for state in range(states // 2):
            if_no += likelihood[task, state] * weights[state]
            if_yes += likelihood[task, states // 2 + state] * weights[state]
        ratio[task] = if_yes / if_no
        prior = prevalence if truth[task] == UNKNOWN else float(truth[task])
        total = (1 - prior) * if_no + prior * if_yes
        no, yes = np.float32((1 - prior) / total), np.float32(prior / total)
        for state in range(states):
            likelihood[task, state] *= weights[state] * (no if 2 * state < states else yes)
            totals[state] += likelihood[task, state]
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            cell = cells[row]
            for state in range(states):
                counts[cell, state] += likelihood[task, state]
