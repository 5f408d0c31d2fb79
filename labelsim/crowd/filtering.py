"""The compiled steps of online inference, by assumed-density filtering.

A task holds a likelihood over its states, and a worker one over their types. An answer updates
each by what the other's remaining answers say, so nobody vouches for their own.
"""

import math
from functools import cache

import numpy as np

from labelsim.compiled import helper, kernel
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.graded import LOOKS, graded

MOST_LEARNED = 200
"""A worker is learned from this many of their latest gold answers, and as many production ones."""
RULED_OUT = 1e-6
"""A way of using the slider that falls to this share of a worker's likelihood is left out of their
sums until the next refit."""
NONE = -1
ROW = np.dtype([(name, np.int32) for name in ("task", "worker", "bin", "earlier", "own_earlier")])
"""An answer, linked to the one before it on its task, and to its worker's last of the same kind."""

_helper = helper(fastmath=True)
_GOLD, _PRODUCTION = range(2)
_UNSCALED = 6
"""So many chances can be multiplied with no rescaling, and stay clear of slow, denormal numbers."""
_STATES, _PER_HABIT = LOOKS.shape[1], len(graded(False).prior)
_ONE, _EACH = np.float32(1), np.ones(_PER_HABIT, np.float32)
_TASK = np.dtype(
    [
        ("likelihood", np.float32, _STATES),
        ("evidence", np.float64),
        ("met_by", np.int64),  # a bit for each worker modulo 64, which spares most searches of rows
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
        ("latest", np.int32, 2),  # their last row on gold, and on production tasks
        *((name, np.int32) for name in ("low", "high")),  # the types that are not RULED_OUT
        ("likelihood", np.float32, types),
        ("table", np.float32, (bins, _STATES)),  # the chance of their next answer
    ]
    crowd = [
        ("by_answer", np.float32, (bins, _STATES, types)),
        ("shares", np.float32, types),
        ("among_best", np.float32, types),  # how much of a type lies in the best share
        ("members", np.float32, types),  # the expected workers of each type
        ("states", np.float32, (3, _STATES)),  # by truth, of which UNKNOWN is the last
        ("some_types", np.float32, (2, types)),  # room to work in, like the next
        ("some_states", np.float32, _STATES),
        ("edges", np.float64, (bins - 1,)),
    ]
    return np.dtype(worker), np.dtype(crowd)


# The arithmetic is in small helpers of any length, since a loop whose short length is known is
# unrolled before it can be vectorised.


@_helper
def _fill(values: np.ndarray, value: np.float32) -> None:
    """`values[:] = value`, which is slow to compile."""
    for i in range(len(values)):
        values[i] = value


@_helper
def _add(values: np.ndarray, weight: np.float32, more: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] += weight * more[i]


@_helper
def _dot(values: np.ndarray, weights: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i] * weights[i]
    return total


@_helper
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    """In place, and rescaled to a sum of 1. The floor keeps clear of slow, denormal numbers."""
    scale, least = _ONE / _dot(values, factors), np.float32(1e-14)
    for i in range(len(values)):
        value = values[i] * factors[i] * scale
        values[i] = value if value > least else least


@_helper
def _learn(
    worker: np.void, kind: int, new: int, rows: np.ndarray, tasks: np.ndarray, crowd: np.void
) -> None:
    """Weigh a worker's types by their `new` answers of one kind, which no task has counted yet.
    With none, by their latest MOST_LEARNED, which the tasks have."""
    place, belief, room = worker["latest"][kind], crowd["some_states"], crowd["some_types"]
    left = new if new else MOST_LEARNED
    while left and place != NONE:
        low, high = worker["low"], worker["high"]
        chance, product = room[0, low:high], room[1, low:high]
        _fill(product, _ONE)
        for _ in range(_UNSCALED):
            row = rows[place]
            task, answer, place, left = tasks[row["task"]], row["bin"], row["own_earlier"], left - 1
            own = worker["table"][answer]
            for state in range(len(belief)):
                belief[state] = task["likelihood"][state] / (_ONE if new else own[state])
            _multiply(belief, crowd["states"][task["truth"]])
            _fill(chance, np.float32(0))
            for state in range(len(belief)):
                if belief[state] > 1e-3:
                    _add(chance, belief[state], crowd["by_answer"][answer, state, low:high])
            for i in range(len(product)):
                product[i] *= chance[i]
            if not left or place == NONE:
                break
        # A quarter of gold's weight, or workers who err together would prove each other right.
        for i in range(len(product) if kind == _PRODUCTION else 0):
            product[i] = np.sqrt(np.sqrt(product[i]))
        _multiply(worker["likelihood"][low:high], product)
        _narrow(worker)


@_helper
def _narrow(worker: np.void) -> None:
    """Types are in order of their habit with the slider, so drop whole habits from either end."""
    likelihood, low, high = worker["likelihood"], worker["low"], worker["high"]
    while _dot(likelihood[low : low + _PER_HABIT], _EACH) < RULED_OUT:
        low += _PER_HABIT
    while _dot(likelihood[high - _PER_HABIT : high], _EACH) < RULED_OUT:
        high -= _PER_HABIT
    worker["low"], worker["high"] = low, high


@_helper
def _start_afresh(worker: np.void) -> None:
    worker["low"], worker["high"] = 0, len(worker["likelihood"])
    _fill(worker["likelihood"][:], _ONE)


@_helper
def _assess(worker: np.void, crowd: np.void) -> None:
    """Set a worker's standing and table from their posterior, and count it among the members."""
    low, high, table, by_answer = worker["low"], worker["high"], worker["table"], crowd["by_answer"]
    posterior = crowd["some_types"][0, low:high]
    _fill(posterior, np.float32(0))
    _add(posterior, _ONE, worker["likelihood"][low:high])
    _multiply(posterior, crowd["shares"][low:high])
    _add(crowd["members"][low:high], _ONE, posterior)
    worker["standing"] = _dot(posterior, crowd["among_best"][low:high])
    for answer in range(len(table)):
        for state in range(_STATES):
            table[answer, state] = _dot(posterior, by_answer[answer, state, low:high])


@_helper
def _count_in(task: np.void, row: np.void, workers: np.ndarray) -> None:
    """Weigh a task's states by an answer, and by what is now known of the one who gave it."""
    _multiply(task["likelihood"][:], workers[row["worker"]]["table"][row["bin"]])


@_helper
def _set_evidence(task: np.void, states: np.ndarray) -> None:
    likelihood = task["likelihood"][:]
    task["evidence"] = math.log(_dot(likelihood, states[1]) / _dot(likelihood, states[0]))


@_helper
def _link(place: int, rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray) -> None:
    row = rows[place]
    task, worker = tasks[row["task"]], workers[row["worker"]]
    kind = _PRODUCTION if task["truth"] == UNKNOWN else _GOLD
    row["earlier"], row["own_earlier"] = task["latest"], worker["latest"][kind]
    task["latest"] = worker["latest"][kind] = place
    task["votes"] += 1
    task["met_by"] |= 1 << (row["worker"] & 63)
    worker["answers"] += 1


@kernel()
def hear(
    number: int,
    page: np.ndarray,
    answers: np.ndarray,
    truth: np.ndarray,
    start: int,
    rows: np.ndarray,
    tasks: np.ndarray,
    workers: np.ndarray,
    crowds: np.ndarray,
) -> bool:
    """Take in one worker's page as `rows` from `start` on, unless `tasks` is too short for it."""
    for i in range(len(page)):
        if page[i] >= len(tasks):
            return False
    worker, crowd, gold = workers[number], crowds[0], 0
    if not worker["answers"]:
        _start_afresh(worker)
    for i in range(len(page)):
        row, tasks[page[i]]["truth"] = rows[start + i], truth[i]
        row["task"], row["worker"], row["bin"] = page[i], number, 0
        for edge in range(len(crowd["edges"])):
            row["bin"] += answers[i] > crowd["edges"][edge]
        _link(start + i, rows, tasks, workers)
        gold += truth[i] != UNKNOWN
    production = len(page) - gold if worker["answers"] <= 2 * MOST_LEARNED else 0
    if gold or production:
        for kind in range(2):
            if new := production if kind == _PRODUCTION else gold:
                _learn(worker, kind, new, rows, tasks, crowd)
        _assess(worker, crowd)
    for i in range(len(page)):
        task, place = tasks[page[i]], start + i
        if truth[i] != UNKNOWN:  # gold may have thousands of answers
            _count_in(task, rows[place], workers)
            continue
        _fill(task["likelihood"][:], _ONE)
        for _ in range(task["votes"]):
            _count_in(task, rows[place], workers)
            place = rows[place]["earlier"]
        _set_evidence(task, crowd["states"])
    return True


@kernel()
def enter(rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray) -> None:
    """Link and count answers that have not been weighed yet."""
    for place in range(len(rows)):
        _link(place, rows, tasks, workers)


@kernel()
def weigh_tasks(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, answered: np.ndarray
) -> None:
    """Add up the answered tasks afresh."""
    for i in range(len(answered)):
        _fill(tasks[answered[i]]["likelihood"][:], _ONE)
    for place in range(len(rows) - 1, -1, -1):
        _count_in(tasks[rows[place]["task"]], rows[place], workers)


@kernel()
def set_evidence(tasks: np.ndarray, crowds: np.ndarray, some: np.ndarray) -> None:
    for i in range(len(some)):
        _set_evidence(tasks[some[i]], crowds[0]["states"])


@kernel()
def weigh_workers(
    rows: np.ndarray, tasks: np.ndarray, workers: np.ndarray, crowds: np.ndarray, since: int
) -> None:
    """Learn afresh the workers who have answered `since` that row, and assess all."""
    for number in range(len(workers)):
        worker = workers[number]
        if worker["latest"][_GOLD] >= since or worker["latest"][_PRODUCTION] >= since:
            _start_afresh(worker)
            for kind in range(2):
                _learn(worker, kind, 0, rows, tasks, crowds[0])
        if worker["answers"]:
            _assess(worker, crowds[0])
