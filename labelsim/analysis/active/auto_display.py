"""The `auto` display policy: hide attributes to learn how people read, and train on what follows.

Once the labels follow a few median splits (`InferredTree`), probes find the order in which people
read cues (`CueOrder`). That order says where the classes lie (`ClassPosterior`), and where it is
sure it overrules a label. While the labels are better explained by weighing everything, nothing is
hidden or overruled. Nor is anyone overruled whose answers may not depend on what is in view.
"""

from itertools import count

import numpy as np

from labelsim.analysis.active.class_posterior import ClassPosterior
from labelsim.analysis.active.cue_order import CueOrder
from labelsim.analysis.active.decision_strategy import (
    likeliest_tree,
    median_distances,
    weighing_evidence,
)

# The strategy is first sought among this many labels, and again when they have grown by a share.
_FIRST_REVIEW, _GROWTH, _MOST_REVIEWED = 10, 0.2, 450
# In log-odds, how far a tree must lead a weighing of everything, and chance.
_LEAD_OVER_WEIGHING, _LEAD_OVER_CHANCE = 1.0, 2.0
# Six tosses of a coin seldom agree.
_BLANKS = 6
# Answers that differ get more trials. Someone who needs no cue in view agrees with the tree this
# often, and a coin must lead that by these log-odds.
_MOST_BLANKS, _AGREEMENT, _LEAD_OF_COIN = 24, 0.8, 2.0
# A probe waits for a row on which the candidates disagree, but for at most this many turns.
_ENOUGH_SUSPENSE, _LONGEST_WAIT = 0.2, 2
# How sure the guess must be to overrule a label. A tree's labels are better than one cue's.
_TRUST_IN_CUE, _TRUST_IN_TREE = 0.2, 0.4


class AutoDisplay:
    """It writes into `hidden`, which the annotators read."""

    def __init__(self, attributes: np.ndarray, features: np.ndarray, hidden: np.ndarray) -> None:
        self.features, self.hidden = features, hidden
        self.distances = median_distances(attributes)
        self.posterior = ClassPosterior(features, np.sign(self.distances))
        self.cue_order: CueOrder | None = None
        self.follows_cues = False
        self.guess: np.ndarray | None = None
        """From -1, surely no, to 1, surely yes, for each row; None unless people follow cues."""
        self.grounds: tuple[list[int], int] = [], 0
        """What the guess was formed from."""
        self.in_full = np.ones(len(attributes), bool)
        self.expected = np.zeros(len(attributes))
        """What people would answer on each row if they saw it in full."""
        self.blank_rows: list[int] = []
        self.blank_answers: list[int] = []
        self.turns, self.blanks, self.waited, self.heard = count(), 0, 0, 0
        self.next_review = float(_FIRST_REVIEW)

    @property
    def commoner(self) -> int:
        """The class that people guess when shown nothing: 1, -1, or 0 if that is not known."""
        return self.blank_answers[0] if len(set(self.blank_answers)) == 1 else 0

    @property
    def needs_the_cues(self) -> bool:
        """Whether people only guess when shown nothing: always alike, or as a coin would."""
        if len(set(self.blank_answers)) < 2:
            return True
        agrees = self.expected[self.blank_rows] == self.blank_answers
        return np.log(2 * np.where(agrees, _AGREEMENT, 1 - _AGREEMENT)).sum() < -_LEAD_OF_COIN

    def hide(self, rows: np.ndarray) -> None:
        """Every other query stays in full, to keep testing the strategy."""
        for row in rows.tolist() if self.follows_cues else ():
            turn, rests = divmod(next(self.turns), 2)
            if rests:
                continue
            alike_so_far = self.blanks < _BLANKS and len(set(self.blank_answers)) < 2
            if not self.needs_the_cues or (turn % 2 == 0 and alike_so_far):
                self._blank(row)
            else:
                self._probe(row)

    def infer(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The labels to train on, given people's labels for all the queries so far."""
        answers, in_full = 2 * labels - 1, self.in_full[rows]
        for place in self.heard + np.flatnonzero(~in_full[self.heard :]):
            self._hear(int(rows[place]), int(answers[place]))
        self.heard = len(rows)
        if np.count_nonzero(in_full) >= self.next_review:
            self._review(rows[in_full][:_MOST_REVIEWED], answers[in_full][:_MOST_REVIEWED])
        if not (self.follows_cues and self.needs_the_cues):
            self.guess = None
            return labels
        assert self.cue_order is not None
        grounds = self.cue_order.readings, self.commoner
        if self.guess is None or grounds != self.grounds:
            self.grounds, self.guess = grounds, self.posterior.guess(*grounds)
        trust = _TRUST_IN_TREE if self.cue_order.tree.exits else _TRUST_IN_CUE
        said = np.where(in_full, answers, self.expected[rows])
        return (self.guess[rows] + trust * said > 0).astype(np.int8)

    def _blank(self, row: int) -> None:
        if self.blanks < _MOST_BLANKS:
            self.blanks += 1
            self.hidden[row], self.in_full[row] = True, False

    def _probe(self, row: int) -> None:
        assert self.cue_order is not None
        if not (cues := self.cue_order.to_hide()):
            return
        if self.waited < _LONGEST_WAIT and self.cue_order.suspense(row, cues) <= _ENOUGH_SUSPENSE:
            self.waited += 1
        else:
            self.cue_order.posed[cues] += 1
            self.hidden[row, list(cues)], self.in_full[row], self.waited = True, False, 0

    def _hear(self, row: int, answer: int) -> None:
        assert self.cue_order is not None
        if self.hidden[row].all():
            self.blank_rows.append(row)
            self.blank_answers.append(answer)
        else:
            self.cue_order.learn(row, frozenset(np.flatnonzero(self.hidden[row]).tolist()), answer)

    def _review(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self.next_review = len(rows) * (1 + _GROWTH) if len(rows) < _MOST_REVIEWED else np.inf
        if not np.ptp(answers):
            return
        tree = likeliest_tree(self.distances[rows], answers)
        rival = weighing_evidence(self.features[rows], answers)
        bar = max(rival + _LEAD_OVER_WEIGHING, _LEAD_OVER_CHANCE)
        self.follows_cues = tree.evidence > bar
        if self.follows_cues:
            self.cue_order = self.cue_order or CueOrder(self.distances, self.features, tree)
            self.cue_order.tree, self.expected = tree, np.sign(tree.margins(self.distances))
