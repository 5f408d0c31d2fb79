"""The compiled steps of online inference, by assumed-density filtering.

A task holds a likelihood over its states, and a worker one over their types. An answer updates
each by what the other's remaining answers say, so nobody vouches for their own.
"""

import math
from functools import cache

import numpy as np
from numba import njit

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.graded import LOOKS, graded

MOST_LEARNED = 200
"""A worker is learned from this many of their latest gold answers, and as many production ones."""
NONE = -1
ROW = np.dtype([(name, np.int32) for name in ("task", "worker", "bin", "earlier")])
"""An answer, linked to the one before it on its task."""

_STATES = LOOKS.shape[1]
_TASK = np.dtype(
    [
        ("likelihood", np.float32, _STATES),
        ("evidence", np.float64),
        *((name, np.int32) for name in ("votes", "latest", "truth")),
    ],
    align=True,
)


def new_tasks(count: int) -> np.ndarray:
    tasks = np.zeros(count, _TASK)
    tasks["likelihood"], tasks["latest"], tasks["truth"] = 1, NONE, UNKNOWN
    return tasks


@cache
def records(slider: bool) -> tuple[np.dtype, np.dtype]:
    """The layout of a worker, and of what all have in common as of the last refit."""
    types, bins, _ = graded(slider).by_type.shape
    worker = [
        ("answers", np.int64),
        ("standing", np.float64),
        ("likelihood", np.float32, types),
        ("table", np.float32, (bins, _STATES)),  # the chance of their next answer
    ]
    crowd = [
        ("by_type", np.float32, (types, bins, _STATES)),
        ("by_answer", np.float32, (bins, _STATES, types)),
        ("shares", np.float32, types),
        ("among_best", np.float32, types),  # how much of a type lies in the best share
        ("states", np.float32, (3, _STATES)),  # by truth, of which UNKNOWN is the last
    ]
    return np.dtype(worker), np.dtype(crowd)


@njit(cache=True, fastmath=True, error_model="numpy")
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    """In place, and rescaled to a sum of 1. The floor keeps clear of slow, denormal numbers."""
    total = np.float32(0)
    for i in range(len(values)):
        values[i] *= factors[i]
        total += values[i]
    scale = np.float32(1) / total
    for i in range(len(values)):
        values[i] = max(values[i] * scale, np.float32(1e-14))


@njit(cache=True, fastmath=True)
def _mix(weights: np.ndarray, least: float, rows: np.ndarray, mixed: np.ndarray) -> None:
    """`mixed[:] = weights @ rows`, without the many weights that are below `least`."""
    for column in range(len(mixed)):
        mixed[column] = 0
    for row in range(len(weights)):
        if weights[row] > least:
            for column in range(len(mixed)):
                mixed[column] += weights[row] * rows[row, column]


@njit(cache=True, fastmath=True)
def _learn(
    worker: np.void,
    answer: int,
    truth: int,
    belief: np.ndarray,
    crowd: np.void,
    scratch: np.ndarray,
) -> None:
    """Weigh a worker's types by an answer to a task whose other answers have this likelihood."""
    _multiply(belief, crowd["states"][truth])
    _mix(belief, 1e-3, crowd["by_answer"][answer], scratch)
    if truth == UNKNOWN:
        # A quarter of gold's weight, or workers who err together would prove each other right.
        for i in range(len(scratch)):
            scratch[i] = np.sqrt(np.sqrt(scratch[i]))
    _multiply(worker["likelihood"], scratch)


@njit(cache=True, fastmath=True)
def _assess(worker: np.void, crowd: np.void) -> np.ndarray:
    """Set a worker's standing and table from their posterior over types, which is returned."""
    posterior, among_best, standing = crowd["shares"].copy(), crowd["among_best"], np.float32(0)
    _multiply(posterior, worker["likelihood"])
    for i in range(len(posterior)):
        standing += posterior[i] * among_best[i]
    worker["standing"] = standing
    _mix(posterior, 2e-5, crowd["by_type"].reshape(len(posterior), -1), worker["table"].reshape(-1))
    return posterior


@njit(cache=True, error_model="numpy")
def _add_up(task: np.void, rows: np.ndarray, workers: np.ndarray, states: np.ndarray) -> None:
    """A task's likelihood and evidence, from what is now known of those who answered it."""
    likelihood, place = task["likelihood"], task["latest"]
    likelihood[:] = 1
    while place != NONE:
        _multiply(likelihood, workers[rows[place]["worker"]]["table"][rows[place]["bin"]])
        place = rows[place]["earlier"]
    no = yes = 0.0
    for state in range(len(likelihood)):
        no += likelihood[state] * states[0, state]
        yes += likelihood[state] * states[1, state]
    task["evidence"] = math.log(yes / no)


@njit(cache=True)
def hear(
    number: int,
    page: np.ndarray,
    bins: np.ndarray,
    truth: np.ndarray,
    start: int,
    rows: np.ndarray,
    tasks: np.ndarray,
    workers: np.ndarray,
    crowds: np.ndarray,
) -> None:
    """Take in one worker's page, and enter it in `rows` from `start` on."""
    worker, crowd = workers[number], crowds[0]
    if not worker["answers"]:
        worker["likelihood"][:] = 1
    worker["answers"] += len(page)
    scratch = crowd["shares"].copy()
    for i in range(len(page)):
        task, row = tasks[page[i]], rows[start + i]
        row["task"], row["worker"], row["bin"] = page[i], number, bins[i]
        row["earlier"], task["latest"], task["truth"] = task["latest"], start + i, truth[i]
        task["votes"] += 1
        if truth[i] != UNKNOWN or worker["answers"] <= 2 * MOST_LEARNED:
            _learn(worker, row["bin"], task["truth"], task["likelihood"].copy(), crowd, scratch)
    _assess(worker, crowd)
    for i in range(len(page)):
        if truth[i] == UNKNOWN:
            _add_up(tasks[page[i]], rows, workers, crowd["states"])
        else:  # gold may have thousands of answers
            _multiply(tasks[page[i]]["likelihood"], worker["table"][bins[i]])


@njit(cache=True)
def enter(rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray) -> None:
    """Link and count answers that have not been weighed yet."""
    for place, row in enumerate(rows):
        task = tasks[row["task"]]
        row["earlier"], task["latest"] = task["latest"], place
        task["votes"] += 1
        workers[row["worker"]]["answers"] += 1


@njit(cache=True)
def weigh_tasks(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, crowds: np.ndarray
) -> None:
    """Add up every task afresh."""
    for task in tasks:
        if task["votes"]:
            _add_up(task, rows, workers, crowds[0]["states"])


@njit(cache=True, error_model="numpy")
def weigh_workers(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, crowds: np.ndarray
) -> np.ndarray:
    """Learn every worker afresh. Returns the expected workers of each type."""
    crowd = crowds[0]
    for worker in workers:
        if worker["answers"]:
            worker["likelihood"][:] = 1
    scratch, others = crowd["shares"].copy(), crowd["states"][0].copy()
    learned = np.zeros((len(workers), 2), np.int32)
    for row in rows[::-1]:
        task, worker = tasks[row["task"]], workers[row["worker"]]
        source = int(task["truth"] == UNKNOWN)
        if learned[row["worker"], source] == MOST_LEARNED:
            continue
        learned[row["worker"], source] += 1
        for state in range(len(others)):
            others[state] = task["likelihood"][state] / worker["table"][row["bin"], state]
        _learn(worker, row["bin"], task["truth"], others, crowd, scratch)
    members = np.zeros(len(scratch))
    for worker in workers:
        if worker["answers"]:
            posterior = _assess(worker, crowd)
            for i in range(len(members)):
                members[i] += posterior[i]
    return members
