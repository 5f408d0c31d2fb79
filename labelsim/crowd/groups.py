"""Tasks with like evidence, merged so that the fit of the classes costs the same on any log."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from labelsim.compiled import kernel
from labelsim.crowd.likelihood import SIGNALS

GROUPS = 20
_YES = expit(SIGNALS)
_ROUGH_CLASSES = np.array([_YES**0.4 * (1 - _YES) ** 2, _YES**2 * (1 - _YES) ** 0.6], np.float32)
"""Classes x SIGNALS, broad enough for any crowd."""
_ROUGH_CLASSES /= _ROUGH_CLASSES.sum()
_ROUNDS, _ROUGH_TASKS = 4, 2
_ROUGH_SAMPLE = 8192


@dataclass(frozen=True)
class Groups:
    likelihood: np.ndarray
    """Groups x classes x SIGNALS: the chance of falling in each group, up to a factor."""
    tasks: np.ndarray
    cell: np.ndarray
    """Of the groups' scores; 0 without any."""

    def __add__(self, other: "Groups") -> "Groups":
        return Groups(
            np.concatenate([self.likelihood, other.likelihood]),
            np.concatenate([self.tasks, other.tasks]),
            np.concatenate([self.cell, other.cell]),
        )

    def of_class(self, side: int) -> "Groups":
        """These groups, known to be of one class."""
        return replace(self, likelihood=self.likelihood * np.eye(2)[side][:, None])

    def blank(self) -> "Groups":
        """These groups, with nothing known of them."""
        return Groups(np.ones_like(self.likelihood), self.tasks, np.zeros_like(self.cell))

    def by_signal(self) -> "Groups":
        """These groups, with the class showing only through the signal.

        Who said yes hints at the class too, but unless truths anchor the classes, any second
        trait of the tasks can pass for that.
        """
        shared = np.sqrt(self.likelihood.prod(axis=1, keepdims=True))
        return replace(self, likelihood=shared.repeat(2, axis=1))

    def weighing(self, share: float) -> "Groups":
        return replace(self, tasks=share * self.tasks)


def mean_signal(likelihood: np.ndarray) -> np.ndarray:
    """Per task, from tasks x classes x SIGNALS."""
    flat = likelihood.reshape(-1, _ROUGH_CLASSES.size)
    weighted = (_ROUGH_CLASSES * SIGNALS).astype(np.float32)
    return (flat @ weighted.ravel()) / (flat @ _ROUGH_CLASSES.ravel())


def group_tasks(
    likelihood: np.ndarray,
    signal: np.ndarray,
    tasks: np.ndarray,
    states: np.ndarray | None = None,
    cell: np.ndarray | None = None,
) -> Groups:
    """Group the marked `tasks` by mean `signal` and `cell`. `states` is their distribution.

    A group's likelihood is the mean of its tasks', each over its chance under `states`. That is
    the likelihood of knowing only the group, so merging loses a little detail and adds no bias.
    """
    flat, chosen = likelihood.reshape(-1, _ROUGH_CLASSES.size), np.flatnonzero(tasks)
    if not len(chosen):
        return Groups(likelihood[:0], np.zeros(0, int), np.zeros(0, int))
    if states is None:
        states = _rough_states(flat[chosen[:: len(chosen) // _ROUGH_SAMPLE + 1]])
    place = (signal[chosen] - SIGNALS[0]) * ((GROUPS - 1) / (SIGNALS[-1] - SIGNALS[0]))
    group = (place + 0.37).astype(np.intp)  # no edge at zero, where split votes would tie
    if cell is not None:
        group += GROUPS * cell[chosen]
    counts = np.bincount(group)
    sums = np.zeros((len(counts), flat.shape[1]))
    _add_to_groups(flat, states.ravel().astype(np.float32), chosen, group, sums)
    used = np.flatnonzero(counts)
    means = (sums[used] / counts[used, None]).reshape(-1, 2, len(SIGNALS))
    return Groups(means, counts[used], used // GROUPS)


@kernel(fastmath=True)
def _add_to_groups(
    flat: np.ndarray, states: np.ndarray, tasks: np.ndarray, group: np.ndarray, sums: np.ndarray
) -> None:
    for number in range(len(tasks)):
        task, own, chance = tasks[number], group[number], np.float32(0)
        for state in range(len(states)):
            chance += flat[task, state] * states[state]
        for state in range(len(states)):
            sums[own, state] += flat[task, state] / chance


def _rough_states(flat: np.ndarray) -> np.ndarray:
    """A few rounds of expectation-maximisation from the rough classes."""
    states = rough = _ROUGH_CLASSES.ravel()
    for _ in range(_ROUNDS):
        expected = states * ((1 / (flat @ states)) @ flat)
        states = (expected + _ROUGH_TASKS * rough) / (len(flat) + _ROUGH_TASKS)
    return states
