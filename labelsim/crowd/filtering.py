"""The compiled steps of online inference, by assumed-density filtering.

A task holds a likelihood over its states, and a worker one over their types. An answer updates
each by what the other's remaining answers say, so nobody vouches for their own.
"""

import math
from functools import cache

import numpy as np
from numba.extending import register_jitable

from labelsim.compiled import kernel
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.graded import LOOKS, graded

MOST_LEARNED = 200
"""A worker is learned from this many of their latest gold answers, and as many production ones."""
NONE = -1
ROW = np.dtype([(name, np.int32) for name in ("task", "worker", "bin", "earlier")])
"""An answer, linked to the one before it on its task."""

_helper = register_jitable(fastmath=True, error_model="numpy")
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
        ("some_types", np.float32, types),  # room to work in, like the next
        ("some_states", np.float32, _STATES),
    ]
    return np.dtype(worker), np.dtype(crowd)


@_helper
def _forget(likelihood: np.ndarray) -> None:
    """`likelihood[:] = 1`, which is slow to compile."""
    for i in range(len(likelihood)):
        likelihood[i] = 1


@_helper
def _copy(values: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(values)):
        into[i] = values[i]


@_helper
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    """In place, and rescaled to a sum of 1. The floor keeps clear of slow, denormal numbers."""
    total = np.float32(0)
    for i in range(len(values)):
        values[i] *= factors[i]
        total += values[i]
    scale = np.float32(1) / total
    for i in range(len(values)):
        values[i] = max(values[i] * scale, np.float32(1e-14))


@_helper
def _mix(weights: np.ndarray, least: float, rows: np.ndarray, mixed: np.ndarray) -> None:
    """`mixed[:] = weights @ rows`, without the many weights that are below `least`."""
    for column in range(len(mixed)):
        mixed[column] = 0
    for row in range(len(weights)):
        if weights[row] > least:
            for column in range(len(mixed)):
                mixed[column] += weights[row] * rows[row, column]


@_helper
def _learn(worker: np.void, answer: int, truth: int, crowd: np.void) -> None:
    """Weigh a worker's types by an answer to a task whose other answers say `some_states`."""
    belief, scratch = crowd["some_states"], crowd["some_types"]
    _multiply(belief, crowd["states"][truth])
    _mix(belief, 1e-3, crowd["by_answer"][answer], scratch)
    if truth == UNKNOWN:
        # A quarter of gold's weight, or workers who err together would prove each other right.
        for i in range(len(scratch)):
            scratch[i] = np.sqrt(np.sqrt(scratch[i]))
    _multiply(worker["likelihood"], scratch)


@_helper
def _assess(worker: np.void, crowd: np.void) -> None:
    """Set a worker's standing and table from their posterior, which is left in `some_types`."""
    posterior, among_best, standing = crowd["some_types"], crowd["among_best"], np.float32(0)
    _copy(crowd["shares"], posterior)
    _multiply(posterior, worker["likelihood"])
    for i in range(len(posterior)):
        standing += posterior[i] * among_best[i]
    worker["standing"] = standing
    _mix(posterior, 2e-5, crowd["by_type"].reshape(len(posterior), -1), worker["table"].reshape(-1))


@_helper
def _count_in(task: np.void, row: np.void, workers: np.ndarray) -> None:
    """Weigh a task's states by an answer, and by what is now known of the one who gave it."""
    _multiply(task["likelihood"], workers[row["worker"]]["table"][row["bin"]])


@register_jitable(error_model="numpy")
def _set_evidence(task: np.void, states: np.ndarray) -> None:
    likelihood, no, yes = task["likelihood"], 0.0, 0.0
    for state in range(len(likelihood)):
        no += likelihood[state] * states[0, state]
        yes += likelihood[state] * states[1, state]
    task["evidence"] = math.log(yes / no)


@kernel()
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
        _forget(worker["likelihood"])
    worker["answers"] += len(page)
    for i in range(len(page)):
        task, row = tasks[page[i]], rows[start + i]
        row["task"], row["worker"], row["bin"] = page[i], number, bins[i]
        row["earlier"], task["latest"], task["truth"] = task["latest"], start + i, truth[i]
        task["votes"] += 1
        if truth[i] != UNKNOWN or worker["answers"] <= 2 * MOST_LEARNED:
            _copy(task["likelihood"], crowd["some_states"])
            _learn(worker, row["bin"], task["truth"], crowd)
    _assess(worker, crowd)
    for i in range(len(page)):
        task, place = tasks[page[i]], start + i
        if truth[i] != UNKNOWN:  # gold may have thousands of answers
            _count_in(task, rows[place], workers)
            continue
        _forget(task["likelihood"])
        while place != NONE:
            _count_in(task, rows[place], workers)
            place = rows[place]["earlier"]
        _set_evidence(task, crowd["states"])


@kernel()
def enter(rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray) -> None:
    """Link and count answers that have not been weighed yet."""
    for place, row in enumerate(rows):
        task = tasks[row["task"]]
        row["earlier"], task["latest"] = task["latest"], place
        task["votes"] += 1
        workers[row["worker"]]["answers"] += 1


@kernel()
def weigh_tasks(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, crowds: np.ndarray
) -> None:
    """Add up every task afresh."""
    for number in range(len(tasks)):
        _forget(tasks[number]["likelihood"])
    for place in range(len(rows) - 1, -1, -1):
        _count_in(tasks[rows[place]["task"]], rows[place], workers)
    for number in range(len(tasks)):
        if tasks[number]["votes"]:
            _set_evidence(tasks[number], crowds[0]["states"])


def weigh_workers(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, crowds: np.ndarray
) -> np.ndarray:
    """Learn every worker afresh. Returns the expected workers of each type."""
    members, learned = np.zeros(crowds["shares"].size), np.zeros((len(workers), 2), np.int32)
    _weigh_workers(rows, tasks, workers, crowds, learned, members)
    return members


@kernel()
def _weigh_workers(
    rows: np.ndarray,
    tasks: np.ndarray,
    workers: np.ndarray,
    crowds: np.ndarray,
    learned: np.ndarray,
    members: np.ndarray,
) -> None:
    crowd = crowds[0]
    others, posterior = crowd["some_states"], crowd["some_types"]
    for number in range(len(workers)):
        if workers[number]["answers"]:
            _forget(workers[number]["likelihood"])
    for place in range(len(rows) - 1, -1, -1):
        row = rows[place]
        task, worker = tasks[row["task"]], workers[row["worker"]]
        source = int(task["truth"] == UNKNOWN)
        if learned[row["worker"], source] == MOST_LEARNED:
            continue
        learned[row["worker"], source] += 1
        for state in range(len(others)):
            others[state] = task["likelihood"][state] / worker["table"][row["bin"], state]
        _learn(worker, row["bin"], task["truth"], crowd)
    for number in range(len(workers)):
        if workers[number]["answers"]:
            _assess(workers[number], crowd)
            for i in range(len(members)):
                members[i] += posterior[i]
