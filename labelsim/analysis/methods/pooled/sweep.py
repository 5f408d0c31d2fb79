"""One pass over the answers: what each task probably is, and what each worker probably faced."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from labelsim.analysis.answers import UNKNOWN, offsets

NODES = np.linspace(-2.3, 2.3, 8)
"""A task's state is its class and one of these looks, in standard deviations."""
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
_STATE_WEIGHTS = np.tile(WEIGHTS, 2).astype(np.float32)
_BY_CLASS = np.kron(np.eye(2), WEIGHTS[:, None]).astype(np.float32)
_BLOCK = 4096


@dataclass(frozen=True)
class Sheet:
    """Task t gave the answers `cells[starts[t] : starts[t + 1]]`; a cell is a bin and a worker."""

    cells: np.ndarray
    starts: np.ndarray
    truth: np.ndarray

    def of(self, tasks: np.ndarray) -> "Sheet":
        """The tasks that a mask marks."""
        if tasks.all():
            return self
        votes = np.diff(self.starts)
        return Sheet(self.cells[np.repeat(tasks, votes)], offsets(votes[tasks]), self.truth[tasks])


@dataclass(frozen=True)
class Sweep:
    ratio: np.ndarray
    """Per task: how much likelier its answers are if it is positive."""
    counts: np.ndarray
    """Cells x states: expected answers."""
    states: np.ndarray
    """Expected tasks in each state: a row for production and a row for gold."""


def sweep(sheet: Sheet, table: np.ndarray, prevalence: float) -> Sweep:
    """`table` holds cells x states log-likelihoods."""
    counts, states = np.zeros_like(table), np.zeros((2, table.shape[1]))
    ratio = np.empty(len(sheet.truth))
    for block, starts, likelihood, classes in _blocks(sheet, table):
        ratio[block] = classes[:, 1] / classes[:, 0]
        likelihood *= _STATE_WEIGHTS
        truth = sheet.truth[block]
        _share_out(sheet.cells, starts, truth, likelihood, classes, prevalence, counts, states)
    return Sweep(ratio, counts, states)


def log_ratios(sheet: Sheet, table: np.ndarray) -> np.ndarray:
    """The logarithm of a sweep's ratios, without the rest of its work."""
    ratio = np.empty(len(sheet.truth))
    for block, _, _, classes in _blocks(sheet, table):
        ratio[block] = classes[:, 1] / classes[:, 0]
    return np.log(ratio)


def _blocks(
    sheet: Sheet, table: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
    """A few tasks at a time, with their starts and their likelihoods by state and by class."""
    for first in range(0, len(sheet.truth), _BLOCK):
        starts = sheet.starts[first : first + _BLOCK + 1]
        likelihood = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
        _add_up(sheet.cells, starts, table, likelihood)
        np.exp(likelihood, out=likelihood)
        yield slice(first, first + _BLOCK), starts, likelihood, likelihood @ _BY_CLASS


@njit(cache=True, fastmath=True)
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


@njit(cache=True, fastmath=True, error_model="numpy")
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
        gold = truth[task] != UNKNOWN
        prior = float(truth[task]) if gold else prevalence
        total = (1 - prior) * classes[task, 0] + prior * classes[task, 1]
        no, yes = np.float32((1 - prior) / total), np.float32(prior / total)
        for state in range(states):
            likelihood[task, state] *= no if 2 * state < states else yes
            totals[int(gold), state] += likelihood[task, state]
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            cell = cells[row]
            for state in range(states):
                counts[cell, state] += likelihood[task, state]
