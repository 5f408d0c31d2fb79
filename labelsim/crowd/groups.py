"""Tasks with like evidence, merged so that the fit of the classes costs the same on any log."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit

from labelsim.crowd.likelihood import SIGNALS

GROUPS = 20
_YES = expit(SIGNALS)
_ROUGH_CLASSES = np.array([_YES**0.4 * (1 - _YES) ** 2, _YES**2 * (1 - _YES) ** 0.6], np.float32)
"""Classes x SIGNALS, broad enough for any crowd."""
_ROUGH_CLASSES /= _ROUGH_CLASSES.sum()
_ROUNDS, _ROUGH_TASKS = 4, 2
_BLOCK = 8192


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
    tasks: np.ndarray,
    states: np.ndarray | None = None,
    cell: np.ndarray | None = None,
) -> Groups:
    """Group the marked `tasks` by mean signal and `cell`. `states` is their distribution, if known.

    A group's likelihood is the mean of its tasks', each over its chance under `states`. That is
    the likelihood of knowing only the group, so merging loses a little detail and adds no bias.
    """
    flat, chosen = likelihood.reshape(-1, _ROUGH_CLASSES.size), np.flatnonzero(tasks)
    if not len(chosen):
        return Groups(likelihood[:0], np.zeros(0, int), np.zeros(0, int))
    if states is None:
        states = _rough_states(flat[chosen[:: len(chosen) // _BLOCK + 1]])
    states = states.ravel().astype(np.float32)
    cell = np.zeros(len(chosen), np.intp) if cell is None else cell[chosen]
    groups = GROUPS * (cell.max() + 1)
    sums, counts = np.zeros((groups, flat.shape[1])), np.zeros(groups, int)
    for first in range(0, len(chosen), _BLOCK):
        block = flat[chosen[first : first + _BLOCK]]
        place = (mean_signal(block) - SIGNALS[0]) / np.ptp(SIGNALS) * (GROUPS - 1)
        group = (place + 0.37).astype(np.intp)  # no edge at zero, where split votes would tie
        group += GROUPS * cell[first : first + _BLOCK]
        members = (1 / (block @ states), group, np.arange(len(block) + 1))
        sums += csc_array(members, (groups, len(block))) @ block
        counts += np.bincount(group, minlength=groups)
    used = np.flatnonzero(counts)
    means = (sums[used] / counts[used, None]).reshape(-1, 2, len(SIGNALS))
    return Groups(means, counts[used], used // GROUPS)


def _rough_states(flat: np.ndarray) -> np.ndarray:
    """A few rounds of expectation-maximisation from the rough classes."""
    states = rough = _ROUGH_CLASSES.ravel()
    for _ in range(_ROUNDS):
        expected = states * ((1 / (flat @ states)) @ flat)
        states = (expected + _ROUGH_TASKS * rough) / (len(flat) + _ROUGH_TASKS)
    return states
