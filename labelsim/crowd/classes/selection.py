"""How the tasks with a truth were picked, as far as the votes of many classes show."""

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.classes.cells import vote_shares
from labelsim.crowd.selection import NEARLY_ALL, Reading

STANDARD_ERRORS, LEAST_GAP = 3.0, 0.08
"""Tasks differ from the stream's if their workers' agreement does by this much, in both senses."""
FEWEST_TRUTHS = 5
MOST_VOTES, STRAY_ERRORS = 0.8, 2.0


def read_truths(answers: Answers, truth: np.ndarray, marked: bool) -> Reading:
    """What the tasks with a `truth` are; `marked` if the user called them gold."""
    answered = answers.votes > 0
    picked = answered & (truth != UNKNOWN)
    others = answered & ~picked & ~answers.gold
    if picked.sum() < FEWEST_TRUTHS or picked.sum() >= NEARLY_ALL * (picked | others).sum():
        return Reading.GOLD
    shares, votes = vote_shares(answers), answers.votes
    with np.errstate(invalid="ignore", divide="ignore"):
        # The chance that two of a task's workers agree, which does not depend on their number.
        agreement = (votes * np.einsum("tk,tk->t", shares, shares) - 1) / (votes - 1)
    paired = others & (votes > 1)
    gap = _gap(agreement[picked], truth[picked], agreement[paired], shares[paired])

    chosen = shares[picked].argmax(axis=1)
    labels, stray = _few_labels(chosen, truth[picked], shares[others])
    by_label = labels if stray else 0
    if marked:
        return Reading.UNLIKE if gap or by_label else Reading.GOLD
    # A vote should be right about as often as it is one-sided, here and in the stream. Only
    # a rare label's may really be wrong more often than right.
    usual = agreement[paired].mean() if paired.any() else 2 / answers.classes
    expected = min(shares[picked].max(axis=1).mean(), usual)
    if np.mean(chosen == truth[picked]) < expected / 2 and by_label != 1:
        return Reading.CORRECTIONS
    if gap < 0 or by_label:
        return Reading.REVIEWS
    # Bare truths of one label, nearly all confirmed, may be gold or just the crowd's flags.
    return Reading.UNLIKE if gap or labels == 1 else Reading.GOLD


def _few_labels(chosen: np.ndarray, truth: np.ndarray, others: np.ndarray) -> tuple[int, bool]:
    """How many classes win most of these votes: 0 if over half, or if they do so in `others` too.

    With it, whether truths stray from those classes more often than into them (McNemar's test), as
    they do if tasks were picked by their label. With gold it is the votes that stray.
    """
    votes = np.bincount(chosen)
    order = np.argsort(-votes)
    few = order[: np.searchsorted(votes[order].cumsum(), MOST_VOTES * len(chosen)) + 1]
    won, true = np.isin(chosen, few), np.isin(truth, few)
    stray = won.sum() - true.sum() > STRAY_ERRORS * np.sqrt(np.sum(won != true))
    usual = np.isin(others.argmax(axis=1), few).mean()
    unlike = won.mean() - usual > STANDARD_ERRORS * np.sqrt(usual * (1 - usual) / len(won))
    return len(few) if unlike and 2 * len(few) <= others.shape[1] else 0, bool(stray)


def _gap(picked: np.ndarray, truth: np.ndarray, others: np.ndarray, shares: np.ndarray) -> int:
    """Whether people agree more (1) or less (-1) on picked tasks than on others of their class."""
    picked, truth = picked[np.isfinite(picked)], truth[np.isfinite(picked)]
    if min(len(picked), len(others)) < FEWEST_TRUTHS:
        return 0
    by_class = (others @ shares + others.mean()) / (shares.sum(axis=0) + 1)
    # A rare class's votes are mostly errors on other tasks, so it may as well be like any task.
    gap = picked.mean() - np.median([picked.mean(), by_class[truth].mean(), others.mean()])
    error = others.std() * np.sqrt(1 / len(picked) + 1 / len(others))
    return int(np.sign(gap)) if abs(gap) > max(STANDARD_ERRORS * error, LEAST_GAP) else 0
