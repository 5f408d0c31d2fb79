"""The compiled passes over a many-class log: weighing each task's answers, and counting them."""

from typing import NamedTuple

import numpy as np

from labelsim.compiled import compiled

_PRODUCT_OF = 6
"""So many chances can be multiplied in single precision before a logarithm must be taken."""
_LEAST = np.float32(1e-6)


class Rows(NamedTuple):
    """Answers, sorted by task."""

    cell: np.ndarray
    starts: np.ndarray
    copied: np.ndarray
    """The chance that the worker copies a suggestion, where the answer is the one shown, else 0."""


class Confusions(NamedTuple):
    """An answer to a class has the chance `(counts + trust * usual) / (met + trust)`."""

    worker: np.ndarray
    said: np.ndarray
    counts: np.ndarray
    """Cells x classes: how often the answer was given to each class."""
    met: np.ndarray
    """Workers x classes."""
    usual: np.ndarray
    """Cells x classes: the answer's chance by the worker's habits alone."""
    trust: np.float32
    """The number of answers that `usual` is worth."""


@compiled(error_model="numpy", fastmath=True)
def weigh(rows: Rows, table: Confusions, counted: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Tasks x classes: the answers' likelihood to a `power`.

    What a task added to the table, `counted`, is taken out again, so that no answer vouches for
    itself. The likelihood is up to a factor, but for a few answers and a power of 1.
    """
    tasks, classes = counted.shape
    counts, met, usual, trust = table.counts, table.met, table.usual, table.trust
    likelihood = np.ones_like(counted)
    logs = np.empty(classes, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for task in range(tasks):
        first, end = np.uint64(rows.starts[task]), np.uint64(rows.starts[task + 1])
        in_logs, factors = end - first > _PRODUCT_OF or power[task] != 1, 0
        if in_logs:
            logs[:] = 0
        for row in range(first, end):
            cell, copied = rows.cell[row], rows.copied[row]
            worker = table.worker[cell]
            for k in range(classes):
                own, prior = counted[task, k], trust * usual[cell, k]
                if copied:
                    own *= _unaided((counts[cell, k] + prior) / (met[worker, k] + trust), copied)
                chance = (max(counts[cell, k] - own, zero) + prior) / (
                    max(met[worker, k] - own, zero) + trust
                )
                likelihood[task, k] *= max(chance, _LEAST) * (one - copied) + copied
            factors += 1
            if in_logs and (factors == _PRODUCT_OF or row + np.uint64(1) == end):
                factors = 0
                for k in range(classes):
                    logs[k] += np.log(likelihood[task, k])
                    likelihood[task, k] = 1
        if in_logs:
            most = logs.max()
            for k in range(classes):
                likelihood[task, k] = np.exp(max((logs[k] - most) * power[task], np.float32(-60)))
    return likelihood


@compiled(error_model="numpy", fastmath=True)
def count(rows: Rows, table: Confusions, belief: np.ndarray) -> tuple[np.ndarray, ...]:
    """New `counts` and `met`, of answers that were not copied, and each worker's copied ones."""
    counts, met = np.zeros_like(table.counts), np.zeros_like(table.met)
    copies, classes = np.zeros(len(met)), belief.shape[1]
    for task in range(len(belief)):
        for row in range(np.uint64(rows.starts[task]), np.uint64(rows.starts[task + 1])):
            cell, copied = rows.cell[row], rows.copied[row]
            if not copied:
                for k in range(classes):
                    counts[cell, k] += belief[task, k]
                continue
            worker = table.worker[cell]
            for k in range(classes):
                given = table.counts[cell, k] + table.trust * table.usual[cell, k]
                unaided = _unaided(given / (table.met[worker, k] + table.trust), copied)
                counts[cell, k] += belief[task, k] * unaided
                copies[worker] += belief[task, k] * (1 - unaided)
    for cell in range(len(counts)):
        for k in range(classes):
            met[table.worker[cell], k] += counts[cell, k]
    return counts, met, copies


@compiled(error_model="numpy", fastmath=True, inline="always")
def _unaided(chance: np.float32, copied: np.float32) -> np.float32:
    """The chance that an answer which agrees with the suggestion was the worker's own."""
    own = chance * (np.float32(1) - copied)
    return own / (own + copied)
