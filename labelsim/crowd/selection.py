"""How the tasks with a truth were picked, as far as their answers show.

Gold that was picked by its class alone is answered like the stream's tasks of that class. Truths
picked for being clear, flagged or disputed are not, and would mislead if they were read as gold.

Each way of picking is a set of strata, within which every task had the same chance: the classes
for gold, bands of answers for reviews, and both together for clear gold or corrections. Their
marginal likelihoods are compared, over the chances and over the curve from signal to class.
"""

from enum import Enum
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.deviance import deviance
from labelsim.crowd.evidence import Evidence

DOUBT_IF_BARE, DOUBT_IF_MARKED = (-0.5, 2.0), (1.0, 3.5)
"""The log Bayes factors against gold between which trust in it falls from whole to none."""
DOUBTFUL_DEVIANCE = (8.0, 11.0)
"""The same for the deviance. Gold drawn at random from real logs rarely reaches either range."""
SURELY_REVIEWS = 2.0
"""The log Bayes factor against gold from which truths are used as reviews."""
ROUND_NUMBERS = 1.5
"""Equal or round numbers of each class speak against reviews by this much."""
CLEAR = 0.97
"""Truths that the majority got right this often are taken to have been picked for that."""
FEW_POSITIVES = 0.05
"""Bare truths with a smaller share of positives were hardly chosen as gold."""
NEARLY_ALL = 0.9
"""With a truth on this share of tasks, how they were picked hardly matters."""
SAME_VOTES = 0.15
"""Answers are compared directly if the log of the votes differs this little in mean and spread."""
MOST_TRUTHS = 300
"""Truths count as no more than this, so that a difference too small to matter is let pass."""
CHANCE_SHAPE = 0.3
"""Of the gamma prior of a stratum's chance of being picked, which allows for none at all."""

_VOTE_EDGES = np.array([0.1, 0.3, 0.5, 0.7, 0.9]) + 1e-9
_SIGNAL_EDGES = np.arange(-4.5, 5)
_VOTE_BANDS, _SIGNAL_BANDS = len(_VOTE_EDGES) + 1, len(_SIGNAL_EDGES) + 1
_SLOPES, _TURNS = (
    axis.reshape(-1, 1) for axis in np.meshgrid(np.geomspace(0.4, 4.5, 7), np.arange(-4, 5.1, 0.4))
)
"""Logistic curves from a task's signal to its chance of being positive, with a Student's prior."""
_CURVE_PRIOR = -2.5 * np.log1p(((_TURNS - 0.4) ** 2 + (np.log(_SLOPES / 1.3) / 0.6) ** 2) / 3)


class Reading(Enum):
    """What a log's gold, or its bare `truth` column, was taken for."""

    GOLD = "gold that stands for the stream"
    UNLIKE = "gold that is unlike the stream"
    REVIEWS = "reviews"
    CORRECTIONS = "reviews that were kept for their outcome"


def as_read(answers: Answers, reading: Reading) -> Answers:
    as_reviews = reading in (Reading.REVIEWS, Reading.CORRECTIONS)
    return answers.gold_as_reviews() if as_reviews else answers


class Selection(NamedTuple):
    trust: float
    """From 0 to 1: how far the truths may be taken as picked by their class alone."""
    otherwise: Reading
    same_votes: bool = True
    """Whether those tasks got as many votes as the rest, and so may have come from the stream."""

    @property
    def reading(self) -> Reading:
        return Reading.GOLD if self.trust >= 0.5 else self.otherwise


TRUSTED = Selection(1.0, Reading.UNLIKE)


def infer_selection(
    answers: Answers, evidence: Evidence, truth: np.ndarray, marked: bool
) -> Selection:
    """How the tasks with a `truth` were picked; `marked` if the user called them gold."""
    answered = answers.votes > 0
    picked = answered & (truth != UNKNOWN)
    others = answered & ~picked & ~answers.gold
    unknown = others & (answers.review_truth == UNKNOWN)
    if not picked.any() or picked.sum() >= NEARLY_ALL * (picked | unknown).sum():
        return TRUSTED
    share, by_class = answers.yes_share, np.bincount(truth[picked], minlength=2)
    agreement = np.mean((share[picked] > 0.5) == truth[picked])

    @cache  # marked gold with votes of its own, as in most contests, never needs this
    def against_gold() -> tuple[float, float]:
        kept = picked | others
        signal = evidence.signal[kept]
        by_answers, by_outcome = _against_gold(signal, share[kept], truth[kept])
        is_round = by_class.all() and (by_class[0] == by_class[1] or not (by_class % 10).any())
        return by_answers - ROUND_NUMBERS * is_round, by_outcome

    if same_votes := _same_votes(answers.votes[picked], answers.votes[others], marked):
        doubt = np.logaddexp(*against_gold()) - np.log(2)
        trust = float(np.interp(doubt, DOUBT_IF_MARKED if marked else DOUBT_IF_BARE, [1, 0]))
    else:
        sources = (others, picked & (truth == 0), picked & (truth == 1))
        misfit = deviance([evidence.groups(tasks) for tasks in sources], DOUBTFUL_DEVIANCE[0])
        trust = float(np.interp(misfit, DOUBTFUL_DEVIANCE, [1, 0]))
    # A mixture in which the classes change places would fit a list of corrections.
    backward = (
        contradicts(evidence.signal[picked], truth[picked]) if by_class.all() else agreement < 0.5
    )
    few_positives = not marked and by_class[1] < FEW_POSITIVES * by_class.sum()
    # Positives alone that the crowd all found may be just its surest flags.
    surest = not marked and not by_class[0] and agreement > CLEAR
    if backward or few_positives or surest:
        trust = 0.0

    if marked or agreement > CLEAR:
        return Selection(trust, Reading.UNLIKE, same_votes)
    by_answers, by_outcome = against_gold()
    if backward or not by_class.all() or by_outcome > by_answers + 0.5:
        otherwise = Reading.UNLIKE if agreement > 0.75 else Reading.CORRECTIONS
    else:
        # Gold taken for reviews would pull the prevalence to its own, so that needs clear signs.
        otherwise = (
            Reading.REVIEWS if few_positives or by_answers > SURELY_REVIEWS else Reading.UNLIKE
        )
    return Selection(trust, otherwise, same_votes or otherwise is not Reading.UNLIKE)


def contradicts(signal: np.ndarray, truth: np.ndarray) -> bool:
    """Whether signal and truth correlate negatively, by more than two standard errors."""
    signal, truth = signal - signal.mean(dtype=float), truth - truth.mean()
    return bool(signal @ truth < -2 * np.sqrt((signal @ signal) * (truth @ truth) / len(truth)))


def _same_votes(picked: np.ndarray, others: np.ndarray, marked: bool) -> bool:
    """Whether these tasks' votes could be those of a pick from the others."""
    picked, others = np.log(picked), np.log(others)
    gap, other_spread = picked.mean() - others.mean(), abs(picked.std() - others.std())
    if marked:
        return bool(max(abs(gap), other_spread) < SAME_VOTES)
    # Where votes vary, picking by answers favours tasks with few, whose answers are extreme.
    return bool(-2 * others.std() < gap + SAME_VOTES and gap < SAME_VOTES + others.std() / 2)


def _against_gold(signal: np.ndarray, share: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Log Bayes factors for picking by answers, and by answers and class, against class alone."""
    bands = _SIGNAL_EDGES.searchsorted(signal) * _VOTE_BANDS + _VOTE_EDGES.searchsorted(share)
    cells = np.flatnonzero(np.bincount(bands))
    tasks, signals, *by_class = (
        np.bincount(bands, values)[cells] for values in (None, signal, truth == 0, truth == 1)
    )
    # From here on, each cell stands twice: for its negatives, then for its positives.
    weight = min(1, MOST_TRUTHS / np.sum(by_class))
    picked = weight * np.concatenate(by_class)
    positive = expit(_SLOPES * (signals / tasks - _TURNS)).clip(0.002, 0.998)
    chance = np.hstack([1 - positive, positive])
    available = weight * chance * np.tile(tasks, 2)
    by_curve = np.log(chance) @ picked + _CURVE_PRIOR[:, 0]

    def marginal(ways: list[np.ndarray]) -> float:
        """Averaged over ways of picking, each given as every cell's stratum."""
        width = np.max(ways) + 1
        members = np.eye(width)[np.transpose(ways)].reshape(len(picked), -1)
        counts = picked @ members + CHANCE_SHAPE
        by_stratum = (
            gammaln(counts) - gammaln(CHANCE_SHAPE) - counts * np.log1p(available @ members)
        )
        fits = by_stratum.reshape(-1, len(ways), width).sum(axis=2) + by_curve[:, None]
        return float(np.log(np.exp(fits - fits.max()).mean()) + fits.max())

    side = np.repeat([0, 1], len(cells))
    level, vote = np.divmod(np.tile(cells, 2), _VOTE_BANDS)
    dissent = np.minimum(vote, _VOTE_BANDS - 1 - vote)
    by_answers = [*_cuts(vote), *_cuts(dissent), *_cuts(level)[3:9], vote, dissent, level // 2]
    right_votes = np.where(side, vote, _VOTE_BANDS - 1 - vote)
    right_level = np.where(side, level, _SIGNAL_BANDS - 1 - level)
    by_outcome = [*_cuts(right_votes), *_cuts(right_level)[4:9], right_votes // 2]
    gold = marginal([side])
    return marginal(by_answers) - gold, marginal([2 * way + side for way in by_outcome]) - gold


def _cuts(bands: np.ndarray) -> list[np.ndarray]:
    """Every way to split ordered bands in two."""
    return [1 * (bands > cut) for cut in range(max(bands.max(), 1))]
