"""Workers and the looks of tasks, learned together by variational expectation-maximisation.

Every worker holds a posterior over types, whose shares are learned from the whole crowd. So one
with few answers resembles the crowd, and a careless one counts for nothing.
"""

from collections.abc import Iterator

import numpy as np

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.bins import paths
from labelsim.crowd.e_step import CodedAnswers, Expectations, e_step, next_prevalence
from labelsim.crowd.likelihood import EQUAL_EXPOSURE, VARIED_EXPOSURE
from labelsim.crowd.looks import Looks

OPENING_ROUNDS, MIDDLE_ROUNDS, LAST_ROUNDS = 2, 20, 2
SETTLED = 0.012
"""The middle rounds end when the looks' centres and spreads move less than this."""
MOST_ANSWERS = 500
"""A worker's answers count as no more than this, so that a busy one can lie between types."""
EVEN_TASKS = 20
"""Tasks of each class added to the prevalence while workers are learned. Without them a weak
crowd on a short log is explained as a stream of one class."""
_BLOCK = 512


def fit_workers(whole: CodedAnswers, sample: CodedAnswers, workers: int, bins: int) -> "WorkerFit":
    """What the crowd has in common is learned on `sample`, and each worker finally on `whole`."""
    fit = WorkerFit(workers, bins)
    # Until workers' biases are known, they would be mistaken for the looks of tasks.
    for _ in range(OPENING_ROUNDS):
        fit.learn(sample, move_looks=False)
    for _ in range(MIDDLE_ROUNDS):
        if fit.learn(sample) < SETTLED:
            break
    # Only now may workers differ in exposure: sooner, a second trait could pass for the class.
    # On a slider's many questions it would add more noise than it explains.
    if bins == 2:
        fit.vary_exposure()
    for _ in range(LAST_ROUNDS):
        fit.learn(whole)
    return fit


class WorkerFit:
    """What has been learned so far."""

    def __init__(self, workers: int, bins: int) -> None:
        self.paths = paths(bins)
        self.looks = Looks()
        self.prevalence = 0.5
        self.types = EQUAL_EXPOSURE
        self.shares = self.types.prior[: len(self.paths) // 2]
        """Questions x types."""
        self.log_replies = np.log(self.types.replies(self.looks.values))
        typical = np.tensordot(self.shares[0], self.log_replies, 1).repeat(bins // 2, axis=0)
        self.table = np.tile(typical, (workers, 1, 1))
        """Workers x bins x states: expected log-likelihoods."""

    def expect(self, answers: CodedAnswers) -> Expectations:
        return e_step(answers, self.table, self.prevalence)

    def vary_exposure(self) -> None:
        """Split each type evenly among its exposures."""
        parts = len(VARIED_EXPOSURE.skill) // len(self.types.skill)
        self.types, self.shares = VARIED_EXPOSURE, np.repeat(self.shares / parts, parts, axis=1)
        self.log_replies = np.log(self.types.replies(self.looks.values))

    def learn(self, answers: CodedAnswers, move_looks: bool = True) -> float:
        """One round. Returns how far the looks moved."""
        found = self.expect(answers)
        ratio = found.ratio[answers.truth == UNKNOWN]
        self.prevalence = next_prevalence(ratio, self.prevalence, EVEN_TASKS)
        moved = self.looks.move(found.states) if move_looks else 0.0
        log_replies = np.log(self.types.replies(self.looks.values))
        members = np.zeros_like(self.shares)
        for workers, posterior in self._posteriors(found.counts):
            members += posterior.sum(axis=0)
            self.table[workers] = self.paths.T @ _averaged(posterior, log_replies)
        self.shares, self.log_replies = self.types.shares(members), log_replies
        return moved

    def signal_replies(self, counts: np.ndarray) -> np.ndarray:
        """Types x (no, yes) x (classes x SIGNALS), for a crowd that gave these counts."""
        given = counts.sum(axis=(1, 2))
        by_type = sum(given[workers] @ types[:, 0] for workers, types in self._posteriors(counts))
        return self.types.replies(self.types.looks_at_signals(np.asarray(by_type)))

    def predictive_table(self, counts: np.ndarray, replies: np.ndarray) -> np.ndarray:
        """Workers x bins x the states of `replies`: a next answer's log-chance, given `counts`."""
        table = np.empty((*counts.shape[:2], replies.shape[2]), np.float32)
        for workers, posterior in self._posteriors(counts):
            table[workers] = self.paths.T @ np.log(_averaged(posterior, replies))
        return table

    def _posteriors(self, counts: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """A few workers at a time, with their posteriors: workers x questions x types."""
        questions, types = self.shares.shape
        log_replies, log_shares = self.log_replies.reshape(types, -1), np.log(self.shares)
        for first in range(0, len(counts), _BLOCK):
            workers = slice(first, first + _BLOCK)
            given = (self.paths @ counts[workers]).reshape(-1, log_replies.shape[1])
            given /= 1 + given.sum(axis=1, keepdims=True) / MOST_ANSWERS
            fit = (given @ log_replies.T).reshape(-1, questions, types) + log_shares
            fit -= fit.max(axis=2, keepdims=True)
            np.exp(np.maximum(fit, -30, out=fit), out=fit)
            fit /= fit.sum(axis=2, keepdims=True)
            yield workers, fit


def _averaged(posterior: np.ndarray, by_type: np.ndarray) -> np.ndarray:
    """Workers x (questions x replies) x states: the mean of `by_type` under each posterior."""
    types, _, states = by_type.shape
    means = posterior.reshape(-1, types) @ by_type.reshape(types, -1)
    return means.reshape(len(posterior), -1, states)
