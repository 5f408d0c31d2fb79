"""The `auto` display policy: find the attributes that people lean on, and hide those that dissent.

Every query hides the first few of the attributes found so far, or none, or everything. The labels
that come back show which attribute people read next, and in which direction. A weighted sum of
those attributes is the guide's own opinion of a row, and it hides the ones that disagree with it.
Unless the labels follow one median split at a time, it hides nothing.
"""

import math

import numpy as np

from labelsim.analysis.active.features import medians, standardised

BLANK = -1
"""The depth at which everything is hidden."""

_OPEN_QUERIES = 16
_LEAD_AGREEMENT = 0.9
_LATER_AGREEMENT = 0.8
_MOST_CUES = 6
_RARER_SHARE = 1 / 3  # assumed of the rarer class, until the data says more
_BLANK_PROBES = 3
# Every other query is a probe at first, and ever fewer after this many queries.
_EAGER_QUERIES = 40
# The log-likelihoods, against chance, that the deciding cue agrees with a label and that it fails.
_AGREES, _DIFFERS = math.log(2 * 0.96), math.log(2 * 0.04)
_ENOUGH_EVIDENCE = 1.5
_LONGEST_TAIL = 2.5


class Guide:
    """It writes into `hidden`, which the annotators read."""

    def __init__(self, attributes: np.ndarray, hidden: np.ndarray) -> None:
        self.hidden = hidden
        self.sides = _sides(attributes)
        self.scaled = standardised(standardised(attributes).clip(-_LONGEST_TAIL, _LONGEST_TAIL))
        self.usable = int(self.sides.any(axis=0).sum())
        self.most_cues = min(_MOST_CUES, self.usable)
        self.cues: list[int] = []
        """The attributes that people read, in their order."""
        self.directions: list[int] = []
        self.counts = np.zeros((self.most_cues + 1, 2, attributes.shape[1]))
        """By depth: how often each attribute's side matched the label, and how often not."""
        self.agreement = np.ones(self.most_cues + 1)
        """By depth: how often the label followed the cue."""
        self.blank_answers = [0, 0]
        self.commoner = 0
        """The class that people guess when shown nothing: 1, -1, or 0 if that is not known."""
        self.opinion = np.zeros(len(attributes), int)
        """1 or -1 for each row, once a cue is known."""
        self.one_cue = False
        self.queries = self.steered = 0
        self.probes_due = 0.0
        self.withheld: dict[int, list[int] | None] = {}

    def hide(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            depth = self._depth(row)
            self.withheld[row] = None if depth == BLANK else self.cues[:depth]
            if depth:
                self.hidden[row, slice(None) if depth == BLANK else self.cues[:depth]] = True

    def learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        before = self.cues.copy(), self.directions.copy(), self.commoner
        for row, label in zip(rows.tolist(), labels.tolist(), strict=True):
            withheld = self.withheld.pop(row)
            if withheld is None:
                self._learn_commoner(label)
            elif withheld == self.cues[: len(withheld)]:
                self._learn_cue(len(withheld), self.sides[row] * (2 * label - 1))
        if (self.cues, self.directions, self.commoner) != before:
            self._form_opinion()

    def _depth(self, row: int) -> int:
        """How many of the known cues to hide."""
        self.queries += 1
        if self.queries <= _OPEN_QUERIES or not self.one_cue:
            return 0
        self.steered += 1
        self.probes_due += 0.5 * min(1, _EAGER_QUERIES / self.steered)
        unexplored = len(self.cues) if len(self.cues) < self.most_cues else 0
        if self.probes_due >= 1:
            self.probes_due -= 1
            if sum(self.blank_answers) < _BLANK_PROBES:
                return BLANK
            if unexplored:
                return unexplored
        opinion, sides = self.opinion[row], self.sides[row]
        for depth, (cue, direction) in enumerate(zip(self.cues, self.directions, strict=True)):
            if sides[cue] * direction == opinion:
                return depth
        return BLANK if opinion == self.commoner else unexplored

    def _learn_commoner(self, label: int) -> None:
        self.blank_answers[label] += 1
        no, yes = self.blank_answers
        steady = no + yes >= _BLANK_PROBES and max(no, yes) >= _LEAD_AGREEMENT * (no + yes)
        self.commoner = (1 if yes > no else -1) if steady else 0

    def _learn_cue(self, depth: int, matches: np.ndarray) -> None:
        same, opposite = self.counts[depth]
        same += matches > 0
        opposite += matches < 0
        agree, differ = np.maximum(same, opposite), np.minimum(same, opposite)
        evidence = agree * _AGREES + differ * _DIFFERS
        evidence[agree == 0] = evidence[self.cues[:depth]] = -np.inf
        best = int(evidence.argmax())
        if depth < len(self.cues):
            bar = evidence[self.cues[depth]] + _ENOUGH_EVIDENCE
        else:
            # The more candidates there are, the likelier that one agrees by luck.
            bar = math.log(max(self.usable - depth, 1)) + _ENOUGH_EVIDENCE
        if evidence[best] > bar:
            self.cues[depth:] = [best]
            self.directions[depth:] = [1 if same[best] > opposite[best] else -1]
            self.counts[depth + 1 :] = 0
            self.agreement[depth:] = 1
        if depth < len(self.cues) and agree[cue := self.cues[depth]]:
            self.agreement[depth] = agree[cue] / (agree[cue] + differ[cue])
            self.one_cue = (
                self.agreement[0] >= _LEAD_AGREEMENT and self.agreement.min() >= _LATER_AGREEMENT
            )

    def _form_opinion(self) -> None:
        """A median split calls half of the rows positive, though one class is usually rarer."""
        score = self.scaled[:, self.cues] @ (self.directions / np.arange(1, len(self.cues) + 1))
        # Where people do not say which class is rarer, it is taken to lie in the longer tail.
        skew = np.mean((score / (score.std() or 1)) ** 3)
        lean = self.commoner or -math.tanh(3 * skew)
        rarer = -1 if lean > 0 else 1
        ordered = np.sort(rarer * score)[::-1]
        gaps = np.flatnonzero(ordered[:-1] > ordered[1:])
        shares = (gaps + 1) / len(ordered)
        estimates = [_RARER_SHARE]
        # A single hump splits in the middle whatever the classes are, which says nothing.
        if (clearest := _clearest_split(ordered, gaps, shares)) < 0.46:
            estimates.append(clearest)
        lead = self.cues[0]
        own = np.mean(self.sides[:, lead] * self.directions[0] == rarer)
        # Ties put such a split where the data, and not the median, would have it.
        if own < 0.4 or len(np.unique(self.scaled[:, lead])) <= 3:
            estimates.append(own)
        share = 0.5 - abs(lean) * (0.5 - np.mean(estimates))
        cut = ordered[gaps[np.abs(shares - share).argmin()]]
        self.opinion = np.where(rarer * score >= cut, rarer, -rarer)


def _clearest_split(ordered: np.ndarray, gaps: np.ndarray, shares: np.ndarray) -> float:
    """The top share, from a tenth to a half, that leaves the least variance within both parts."""
    between = (ordered - ordered.mean()).cumsum()[gaps] ** 2 / (shares * (1 - shares))
    allowed = (shares >= 0.1) & (shares <= 0.5)
    return float(shares[(between * allowed).argmax()]) if allowed.any() else _RARER_SHARE


def _sides(attributes: np.ndarray) -> np.ndarray:
    """1 above a column's median, -1 elsewhere, and 0 where it is missing or never varies."""
    middle, top = medians(attributes), np.fmax.reduce(attributes)
    high = np.where(middle < top, attributes > middle, attributes >= middle)
    tells = ~np.isnan(attributes) & (np.fmin.reduce(attributes) < top)
    return ((2 * high - 1) * tells).astype(np.int8)
