"""What a platform believes about its tasks and workers, from the answers heard so far.

Each worker has a posterior over kinds. Gold informs it, and so does each production answer, set
against what the task's other answers say. A page updates its own worker and tasks; a review goes
over everything again.
"""

import math

import numpy as np
from numba import njit

from labelsim.sim.adaptive.kinds import CHANCES, SUREST, kinds_of

SHARED_ERROR, SHARED_ERROR_DOUBT = 0.04, 0.04
"""The prior mean and deviation of the variance in how tasks look, with the classes one apart."""
MOST_SHARED = 0.8
"""The most of one worker's error variance that is put down to the task."""
AGREEMENT = 0.25
"""What a production answer teaches about its worker, beside a gold one."""
PRIOR_WORKERS = 8.0
"""The weight of the prior shares of kinds, as a number of workers."""
NONE = -1

_ROW = np.dtype([("worker", np.int32), ("bin", np.int32), ("earlier", np.int32)])
_TASK = np.dtype([("evidence", np.float64), ("votes", np.int32), ("latest", np.int32)])
_WORKER = np.dtype(
    [
        ("answers", np.int64),
        ("standing", np.float64),
        ("information", np.float64),  # the square of the d' that their answers amount to
    ]
)


class Beliefs:
    def __init__(self, tasks: int, workers: int, slider: bool, best_share: float = 1.0) -> None:
        self.kinds = kinds = kinds_of(slider)
        self.best_share = best_share
        bins = len(kinds.edges) + 1
        self.rows = np.empty(tasks, _ROW)
        """Production answers, each linked to the one before it on its task."""
        self.heard = 0
        self.tasks = np.zeros(tasks, _TASK)
        self.tasks["latest"] = NONE
        self.evidence, self.votes = self.tasks["evidence"], self.tasks["votes"]
        """Per task: the log-likelihood ratio of its answers, and their number."""
        self.workers = np.zeros(workers, _WORKER)
        self.answers = self.workers["answers"]
        self.standing = self.workers["standing"]
        """Per worker: the chance of being among the crowd's `best_share`."""
        self.standing[:] = best_share
        self.counts = np.zeros((workers, len(CHANCES), bins), np.float32)
        self.ratios = np.zeros((workers, bins))
        self.gold = np.zeros((tasks, 2))
        """Per gold task: its answers' surprises and their information, summed."""
        self.pairs = np.array([SHARED_ERROR, 1]) / SHARED_ERROR_DOUBT**2
        """Over pairs of answers to one gold task: the products of those two, summed."""
        self.shared_error = SHARED_ERROR
        self.prior_odds = 0.0
        """The log-odds of the production stream's prevalence."""
        self._set_crowd(kinds.prior)

    def _set_crowd(self, shares: np.ndarray) -> None:
        best = ((self.best_share - shares.cumsum()) / shares + 1).clip(0, 1)
        self.crowd = np.stack([shares, best])
        """Per kind: its share of the crowd, and how much of it is among the best."""

    @property
    def probability(self) -> np.ndarray:
        """That each task is positive."""
        return (1 + np.tanh((self.evidence + self.prior_odds) / 2)) / 2

    def typical_answers(self) -> np.ndarray:
        """Classes x bins: how one of the best workers answers."""
        shares = self.crowd.prod(axis=0)
        return self.kinds.answers @ shares / shares.sum()

    def hear(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> None:
        """Take in a page. `truth` is 0 or 1 on gold, and negative on production tasks."""
        if self.heard + len(tasks) > len(self.rows):
            self.rows = np.concatenate([self.rows, np.empty(self.heard + len(tasks), _ROW)])
        if (last := max(tasks.tolist())) >= len(self.gold):
            self.gold = np.concatenate([self.gold, np.zeros((last, 2))])
        kinds = self.kinds
        self.heard = _hear(
            *(worker, tasks, kinds.edges.searchsorted(answers), truth, self.heard),
            *(self.gold, self.pairs, self.prior_odds, self.shared_error),
            *(self.rows, self.tasks, self.workers, self.counts, self.ratios),
            *(self.crowd, kinds.answers, kinds.log_answers),
        )

    def review(self) -> None:
        """Weigh every answer again in the light of all the others."""
        kinds = self.kinds
        members = PRIOR_WORKERS * kinds.prior
        self.shared_error = max(self.pairs[0] / self.pairs[1], 0.0)
        self.prior_odds = _review(
            *(members, self.prior_odds, self.shared_error),
            *(self.rows, self.tasks, self.workers, self.counts, self.ratios),
            *(self.crowd, kinds.answers, kinds.log_answers),
        )
        self._set_crowd(members / members.sum())


@njit(cache=True, error_model="numpy")
def _weight(information: float, shared_error: float) -> float:
    return 1 / (1 - min(information * shared_error, MOST_SHARED))


@njit(cache=True, error_model="numpy")
def _add_up(
    row: int, shared_error: float, rows: np.ndarray, workers: np.ndarray, ratios: np.ndarray
) -> tuple[float, float]:
    """A task's evidence as a fraction: errors that workers share make it less than the sum."""
    total, divisor = 0.0, 1.0
    while row != NONE:
        answer = rows[row]
        weight = _weight(workers[answer["worker"]]["information"], shared_error)
        total += weight * ratios[answer["worker"], answer["bin"]]
        divisor += weight - 1
        row = answer["earlier"]
    return total, divisor


@njit(cache=True)
def _level(log_odds: float) -> int:
    """The nearest of CHANCES, gold's apart."""
    return int(min(max(log_odds, -SUREST), SUREST) + SUREST + 1.5)


@njit(cache=True, fastmath=True, error_model="numpy")
def _assess(
    worker: int,
    posterior: np.ndarray,
    workers: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    crowd: np.ndarray,
    answers: np.ndarray,
    log_answers: np.ndarray,
) -> np.ndarray:
    """Find a worker's posterior over kinds, and from it what each of their answers is worth.

    Returns classes x bins: the chance of each answer.
    """
    levels, bins, kinds = log_answers.shape
    for kind in range(kinds):
        posterior[kind] = 0
    for level in range(levels):
        for place in range(bins):
            count = counts[worker, level, place]
            if count:
                for kind in range(kinds):
                    posterior[kind] += count * log_answers[level, place, kind]
    most = posterior[0]
    for kind in range(kinds):
        most = max(most, posterior[kind])
    total = best = np.float32(0)
    for kind in range(kinds):
        fit = posterior[kind] - most
        posterior[kind] = crowd[0, kind] * math.exp(fit) if fit > -20 else 0
        total += posterior[kind]
    for kind in range(kinds):
        posterior[kind] /= total
        best += posterior[kind] * crowd[1, kind]
    overlap, chances = 0.0, np.empty((2, bins))
    for place in range(bins):
        no = yes = np.float32(0)
        for kind in range(kinds):
            no += posterior[kind] * answers[0, place, kind]
            yes += posterior[kind] * answers[1, place, kind]
        ratios[worker, place] = math.log(yes / no)
        overlap += math.sqrt(yes * no)
        chances[0, place], chances[1, place] = no, yes
    # Two normal curves d' apart overlap by exp(-d'^2 / 8).
    workers[worker]["information"] = max(-8 * math.log(overlap), 0.0)
    workers[worker]["standing"] = best
    return chances


@njit(cache=True, error_model="numpy")
def _pair_up(
    earlier: np.ndarray,
    pairs: np.ndarray,
    information: float,
    ratios: np.ndarray,
    chances: np.ndarray,
    given: int,
) -> None:
    """Two people's standard scores on a gold task covary by the shared error times both d'."""
    mean = square = 0.0
    for place in range(len(ratios)):
        mean += chances[place] * ratios[place]
        square += chances[place] * ratios[place] ** 2
    surprise = (ratios[given] - mean) * math.sqrt(information / (square - mean**2 + 1e-6))
    pairs[0] += surprise * earlier[0]
    pairs[1] += information * earlier[1]
    earlier[0] += surprise
    earlier[1] += information


@njit(cache=True, error_model="numpy")
def _hear(
    worker: int,
    page: np.ndarray,
    bins: np.ndarray,
    truth: np.ndarray,
    heard: int,
    gold: np.ndarray,
    pairs: np.ndarray,
    prior_odds: float,
    shared_error: float,
    rows: np.ndarray,
    tasks: np.ndarray,
    workers: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    crowd: np.ndarray,
    answers: np.ndarray,
    log_answers: np.ndarray,
) -> int:
    for i in range(len(page)):
        if truth[i] >= 0:
            counts[worker, truth[i] * (counts.shape[1] - 1), bins[i]] += 1
            continue
        task, row = tasks[page[i]], rows[heard]
        counts[worker, _level(prior_odds + task["evidence"]), bins[i]] += AGREEMENT
        row["worker"], row["bin"], row["earlier"] = worker, bins[i], task["latest"]
        task["latest"] = heard
        task["votes"] += 1
        heard += 1
    workers[worker]["answers"] += len(page)
    posterior = np.empty(crowd.shape[1], np.float32)
    chances = _assess(worker, posterior, workers, counts, ratios, crowd, answers, log_answers)
    information = workers[worker]["information"]
    for i in range(len(page)):
        if truth[i] >= 0:
            _pair_up(gold[page[i]], pairs, information, ratios[worker], chances[truth[i]], bins[i])
        else:
            total, divisor = _add_up(tasks[page[i]]["latest"], shared_error, rows, workers, ratios)
            tasks[page[i]]["evidence"] = total / divisor
    return heard


@njit(cache=True, error_model="numpy")
def _review(
    members: np.ndarray,
    prior_odds: float,
    shared_error: float,
    rows: np.ndarray,
    tasks: np.ndarray,
    workers: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    crowd: np.ndarray,
    answers: np.ndarray,
    log_answers: np.ndarray,
) -> float:
    """Adds the workers of each kind to `members`, and returns the prevalence's log-odds."""
    for worker in range(len(workers)):
        if workers[worker]["answers"]:
            for level in range(1, counts.shape[1] - 1):
                for place in range(counts.shape[2]):
                    counts[worker, level, place] = 0
    for task in tasks:
        row = task["latest"]
        total, divisor = _add_up(row, shared_error, rows, workers, ratios)
        while row != NONE:
            worker, place = rows[row]["worker"], rows[row]["bin"]
            weight = _weight(workers[worker]["information"], shared_error)
            others = (total - weight * ratios[worker, place]) / (divisor - weight + 1)
            counts[worker, _level(prior_odds + others), place] += AGREEMENT
            row = rows[row]["earlier"]

    posterior = np.empty(len(members), np.float32)
    for worker in range(len(workers)):
        if workers[worker]["answers"]:
            _assess(worker, posterior, workers, counts, ratios, crowd, answers, log_answers)
            for kind in range(len(members)):
                members[kind] += posterior[kind]

    likelier, answered = np.empty(len(tasks)), 0
    for task in tasks:
        if task["votes"]:
            total, divisor = _add_up(task["latest"], shared_error, rows, workers, ratios)
            task["evidence"] = total / divisor
            likelier[answered] = math.exp(total / divisor)
            answered += 1
    odds = math.exp(prior_odds)
    for _ in range(8):
        positives = 0.0
        for i in range(answered):
            positives += odds * likelier[i] / (1 + odds * likelier[i])
        odds = (positives + 1) / (answered - positives + 1)
    return math.log(odds)
