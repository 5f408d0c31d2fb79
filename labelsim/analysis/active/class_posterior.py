"""What the order in which people read cues says about the classes.

People read their most accurate cues first. A possible truth, here a soft cut through a weighted sum
of the attributes, gives every cue an accuracy, and so makes the order that was found more or less
likely. The posterior is the mean of many such truths, each weighted by that likelihood.
"""

import numpy as np

from labelsim.analysis.active.decision_strategy import cue_and_direction
from labelsim.analysis.active.features import standardised
from labelsim.scenarios.draws import Draws

_TRUTHS, _TRUTHS_KEPT = 800, 100
_SAMPLED_ROWS, _ROWS_AT_ONCE = 256, 10_000
_LONGEST_TAIL = 2.5
# Each truth draws these from a range: the share of its rarer class; how far it leans on the known
# cues, against random weights of deviation 1; and how soft its cut is, in standard deviations.
_RARER_SHARE, _LEAN, _SOFTNESS = (0.1, 0.5), (0, 2.5), (0.05, 0.6)
# A cue that is this much more accurate than another is e times as likely to be read before it.
_NOTICED_ACCURACY = 0.03
# How many rows' worth of evidence it is that a cut runs between two humps.
_HUMP_WEIGHT = 4
_LEAST_DEVIATION = 1e-6


class ClassPosterior:
    def __init__(self, features: np.ndarray, sides: np.ndarray) -> None:
        clipped = features.clip(-_LONGEST_TAIL, _LONGEST_TAIL)
        self.scaled = standardised(clipped).astype(np.float32)
        self.usable: np.ndarray = np.any(sides, axis=0)
        # The draws only stand in for an integral, so every replicate has the same ones.
        stream = Draws(0).stream("opinion")
        sample = stream.permutation(len(sides))[:_SAMPLED_ROWS]
        self.sample, self.sides = self.scaled[sample], sides[sample].astype(np.float32)
        self.shares, self.leans, self.softness = (
            stream.uniform(low, high, (_TRUTHS, 1)).astype(np.float32)
            for low, high in (_RARER_SHARE, _LEAN, _SOFTNESS)
        )
        self.random_weights = stream.laplace(size=(_TRUTHS, len(self.usable))).astype(np.float32)
        self.random_weights /= _deviations(self.random_weights @ self.sample.T)

    def guess(self, readings: list[int], commoner: int) -> np.ndarray:
        """From -1, surely no, to 1, surely yes, for each row.

        `commoner` is the commoner class, 1 or -1, or 0 if that is not known.
        """
        order = [cue_and_direction(reading, len(self.usable)) for reading in readings]
        known = np.zeros((1, len(self.usable)), np.float32)
        for place, (cue, direction) in enumerate(order, 1):
            known[0, cue] = direction / place
        weights = self.random_weights + self.leans * known / _deviations(known @ self.sample.T)
        scores = weights @ self.sample.T
        deviations = _deviations(scores)
        scores /= deviations
        rarer = -commoner or np.resize([1, -1], (_TRUTHS, 1))
        below = np.where(rarer > 0, 1 - self.shares, self.shares) * len(self.sample)
        cuts = np.take_along_axis(np.sort(scores), below.astype(int), axis=1)
        classes = np.tanh((scores - cuts) / self.softness)
        merits = (classes @ self.sides).astype(float) / (2 * len(self.sample) * _NOTICED_ACCURACY)
        fit = self._order_likelihood(merits, order) + _HUMP_WEIGHT * _humps(scores, cuts)
        kept = np.argsort(-fit, kind="stable")[:_TRUTHS_KEPT]
        odds = np.exp(fit[kept] - fit.max())
        weights, cuts = (weights / (deviations * self.softness))[kept], (cuts / self.softness)[kept]
        pieces = np.array_split(self.scaled, 1 + len(self.scaled) // _ROWS_AT_ONCE)
        return (
            np.concatenate([odds @ np.tanh(weights @ rows.T - cuts) for rows in pieces])
            / odds.sum()
        )

    def _order_likelihood(self, merits: np.ndarray, order: list[tuple[int, int]]) -> np.ndarray:
        """The log-chance of picking these cues in turn, with their directions, from those left."""
        left = np.cosh(merits) * self.usable
        total = np.zeros(len(merits))
        for cue, direction in order:
            total += direction * merits[:, cue] - np.log(left.sum(axis=1))
            left[:, cue] = 0
        return total


def _deviations(scores: np.ndarray) -> np.ndarray:
    return scores.std(axis=1, keepdims=True) + _LEAST_DEVIATION


def _humps(scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The log-likelihood per row of two normal humps, one on each side of the cut."""
    above = (scores > cuts).astype(np.float32)
    share = above.mean(axis=1).clip(0.01, 0.99)
    excess = np.einsum("ij,ij->i", scores, above) / scores.shape[1] - share * scores.mean(axis=1)
    between = np.minimum(excess**2 / (share * (1 - share)), 1)
    # The 0.05 keeps an attribute of two values from being infinitely convincing.
    return share * np.log(share) + (1 - share) * np.log(1 - share) - np.log(1.05 - between) / 2
