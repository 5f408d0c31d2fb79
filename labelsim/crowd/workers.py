"""Workers and the looks of tasks, learned together by variational expectation-maximisation.

Every worker holds a posterior over types, whose shares are learned from the whole crowd. So one
with few answers resembles the crowd, and a careless one counts for nothing. Strangers, whose
answers are too few to show a type, are answered for by one mixture of types.
"""

from collections.abc import Iterator

import numpy as np

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.bins import Coding, Panel
from labelsim.crowd.e_step import CodedAnswers, Expectations, e_step, next_prevalence
from labelsim.crowd.likelihood import EQUAL_EXPOSURE, PRIOR_WORKERS, VARIED_EXPOSURE
from labelsim.crowd.looks import Looks

OPENING_ROUNDS, MIDDLE_ROUNDS, LAST_ROUNDS = 2, 20, 2
SETTLED = 0.012
"""The middle rounds end when the looks' centres and spreads move less than this."""
MOST_ANSWERS = 500
"""A worker's answers count as no more than this, so that a busy one can lie between types."""
EVEN_TASKS = 20
"""Tasks of each class added to the prevalence while workers are learned. Without them a weak
crowd on a short log is explained as a stream of one class."""
STRANGER_STEPS = 5
"""In each round. Their mixture creeps, and a step costs next to nothing."""
_BLOCK = 2**17
"""Posteriors are worked out so many numbers at a time, which stay in the processor's cache."""


def fit_workers(whole: CodedAnswers, sample: CodedAnswers, coding: Coding) -> "WorkerFit":
    """What the crowd has in common is learned on `sample`, and each worker finally on `whole`."""
    fit = WorkerFit(coding)
    # Until workers' biases are known, they would be mistaken for the looks of tasks.
    for _ in range(OPENING_ROUNDS):
        fit.learn(sample, move_looks=False)
    # The more of the answers have a truth, the less the looks matter.
    unknown = np.diff(sample.starts) @ (sample.truth == UNKNOWN) / max(len(sample.cells), 1)
    for _ in range(MIDDLE_ROUNDS):
        if fit.learn(sample) * unknown < SETTLED:
            break
    # Only now may workers differ in exposure: sooner, a second trait could pass for the class.
    # On a slider's many questions it would add more noise than it explains.
    if len(coding.panels) == 1:
        fit.vary_exposure()
    for _ in range(LAST_ROUNDS if unknown > 0.5 else 1):
        fit.learn(whole)
    return fit


class WorkerFit:
    """What has been learned so far."""

    def __init__(self, coding: Coding) -> None:
        self.panels = coding.panels
        self.looks = Looks()
        self.prevalence = 0.5
        self.types = EQUAL_EXPOSURE
        self.shares = self.types.prior[: self.panels[-1].questions.stop]
        """Questions x types."""
        self.stranger_shares = self.shares.copy()
        self.log_replies = np.log(self.types.replies(self.looks.values))
        typical = np.tensordot(self.shares[0], self.log_replies, 1)
        self.table = np.zeros((coding.size, typical.shape[1]), np.float32)
        """Cells x states: expected log-likelihoods."""
        self.table[self.panels[0].strangers] = _by_person(self.table, self.panels[0])[:] = typical

    def expect(self, answers: CodedAnswers) -> Expectations:
        return e_step(answers, self.table, self.prevalence)

    def vary_exposure(self) -> None:
        """Split each type evenly among its exposures."""
        parts = len(VARIED_EXPOSURE.skill) // len(self.types.skill)
        self.types = VARIED_EXPOSURE
        self.shares, self.stranger_shares = (
            np.repeat(shares / parts, parts, axis=1)
            for shares in (self.shares, self.stranger_shares)
        )
        self.log_replies = np.log(self.types.replies(self.looks.values))

    def learn(self, answers: CodedAnswers, move_looks: bool = True) -> float:
        """One round. Returns how far the looks moved."""
        found = self.expect(answers)
        ratio = found.ratio[answers.truth == UNKNOWN]
        self.prevalence = next_prevalence(ratio, self.prevalence, EVEN_TASKS)
        moved, log_replies = 0.0, self.log_replies
        if move_looks:
            moved = self.looks.move(found.states)
            log_replies = np.log(self.types.replies(self.looks.values))
        members = np.zeros_like(self.shares)
        for panel in self.panels:
            for people, posterior in self._posteriors(found.counts, panel):
                members[panel.questions] += (posterior @ np.ones(posterior.shape[2], np.float32)).T
                means = _averaged(posterior, log_replies)
                _by_person(self.table, panel)[people] = panel.paths.T @ means
        self.shares, self.log_replies = self.types.shares(members), log_replies
        for panel in self.panels:
            self._learn_strangers(found.counts[panel.strangers], panel)
        return moved

    def signal_replies(self, counts: np.ndarray) -> np.ndarray:
        """Types x (no, yes) x (classes x SIGNALS), for a crowd that gave these counts."""
        given = np.einsum("pbs->p", _by_person(counts, self.panels[0]))
        posteriors = self._posteriors(counts, self.panels[0])
        by_type = counts[self.panels[0].strangers].sum() * self.stranger_shares[0]
        by_type += sum(types[:, 0] @ given[people] for people, types in posteriors)
        return self.types.replies(self.types.looks_at_signals(by_type))

    def predictive_table(self, counts: np.ndarray, replies: np.ndarray) -> np.ndarray:
        """Cells x the states of `replies`: a next answer's log-chance, given `counts`."""
        table = np.zeros((len(counts), replies.shape[2]), np.float32)
        for panel in self.panels:
            table[panel.strangers] = self._of_strangers(replies, panel)
            for people, posterior in self._posteriors(counts, panel):
                means = _averaged(posterior, replies)
                _by_person(table, panel)[people] = panel.paths.T @ np.log(means, out=means)
        return table

    def _learn_strangers(self, counts: np.ndarray, panel: Panel) -> None:
        """Their shares of types, which lean on the others' as those do on the prior."""
        shares, usual = self.stranger_shares[panel.questions], self.shares[panel.questions]
        if not counts.any():
            shares[:] = usual
            return
        replies, given = np.exp(self.log_replies), (panel.paths @ counts).reshape(len(shares), -1)
        by_type = replies.reshape(len(replies), -1)
        for _ in range(STRANGER_STEPS):
            members = shares * ((given / (shares @ by_type)) @ by_type.T) + PRIOR_WORKERS * usual
            shares[:] = members / members.sum(axis=1, keepdims=True)
        self.table[panel.strangers] = self._of_strangers(replies, panel)

    def _of_strangers(self, replies: np.ndarray, panel: Panel) -> np.ndarray:
        """Bins x states: the log-chance of a stranger's answer."""
        means = self.stranger_shares[panel.questions] @ replies.reshape(len(replies), -1)
        return panel.paths.T @ np.log(means).reshape(-1, replies.shape[2])

    def _posteriors(self, counts: np.ndarray, panel: Panel) -> Iterator[tuple[slice, np.ndarray]]:
        """A few people at a time, with their posteriors: types x questions x people.

        Types come first because NumPy is slow to reduce along a short last axis.
        """
        log_shares, counts = np.log(self.shares[panel.questions].T), _by_person(counts, panel)
        types, questions = log_shares.shape
        log_replies, step = self.log_replies.reshape(types, -1), _BLOCK // log_shares.size
        for first in range(0, len(counts), step):
            people = slice(first, first + step)
            given = (panel.paths @ counts[people]).reshape(-1, questions, log_replies.shape[1])
            given = given.T.reshape(log_replies.shape[1], -1)
            fit = log_replies @ (given / (1 + given.sum(axis=0) / MOST_ANSWERS))
            posterior = fit.reshape(types, questions, -1)
            posterior += log_shares[:, :, None]
            fit -= fit.max(axis=0)
            np.exp(np.maximum(fit, -30, out=fit), out=fit)
            fit *= 1 / fit.sum(axis=0)
            yield people, posterior


def _by_person(by_cell: np.ndarray, panel: Panel) -> np.ndarray:
    """A view of people x bins x states."""
    return by_cell[panel.people].reshape(-1, panel.paths.shape[1], by_cell.shape[1])


def _averaged(posterior: np.ndarray, by_type: np.ndarray) -> np.ndarray:
    """People x (questions x replies) x states: the mean of `by_type` under each posterior."""
    types, questions, people = posterior.shape
    means = posterior.reshape(types, -1).T @ by_type.reshape(types, -1)
    return means.reshape(questions, people, -1).swapaxes(0, 1).reshape(people, 2 * questions, -1)
