"""Which tasks an audit checks. The probabilities only steer it to where checks tell most."""

from dataclasses import dataclass

import numpy as np

CHECKS_PER_STRATUM, MOST_STRATA, LEAST_CHECKS = 15, 40, 2
BY_PROBABILITY, SUREST = 0.25, 0.002
"""This share of the checks follows Neyman's allocation, by probabilities no surer than that. The
rest go by rank, which a badly calibrated model cannot spoil."""
RANK_POWER, LEAST_KNEE, KNEE_OF_FLAGGED = 0.85, 0.02, 1 / 3
"""Checks thin out as this power of the rank, beyond a knee that grows with the share flagged."""
_PLACES = 1000
_DIGITS = 9
"""So that labels keep their strata when a spreadsheet saves them."""


@dataclass(frozen=True)
class Strata:
    """Bands of probability, none of which holds both labels."""

    of_task: np.ndarray
    tasks: np.ndarray
    checks: np.ndarray
    flagged: np.ndarray
    """Whether the stratum's tasks are labelled positive."""


def stratify(probability: np.ndarray, label: np.ndarray, size: int) -> Strata:
    """For `size` checks, or for all tasks if they are fewer."""
    # A level is a label and a probability; they run from the surest positive down.
    levels, level, tasks = np.unique(
        -(2 * label + probability.round(_DIGITS)), return_inverse=True, return_counts=True
    )
    flagged = levels <= -2
    held = (-levels - 2 * flagged).clip(SUREST, 1 - SUREST)
    neyman = tasks * np.sqrt(held * (1 - held))
    rank = np.append(0, tasks.cumsum()) / len(label)
    by_rank = np.diff((rank + max(LEAST_KNEE, KNEE_OF_FLAGGED * label.mean())) ** (1 - RANK_POWER))
    share = BY_PROBABILITY * neyman / neyman.sum() + (1 - BY_PROBABILITY) * by_rank / by_rank.sum()

    bands = np.clip(size // CHECKS_PER_STRATUM, 1, MOST_STRATA)
    band = ((share.cumsum() - share / 2) * bands).astype(int)
    _, first, stratum = np.unique(band + bands * ~flagged, return_index=True, return_inverse=True)
    counts = np.bincount(stratum, tasks).astype(int)
    checks = _apportion(np.bincount(stratum, share), counts, size)
    return Strata(stratum[level], counts, checks, flagged[first])


def _apportion(share: np.ndarray, tasks: np.ndarray, size: int) -> np.ndarray:
    """Sainte-Laguë's method, with LEAST_CHECKS in each stratum first."""
    most = np.minimum(tasks, size)
    stratum = np.repeat(np.arange(len(tasks)), most)
    nth = np.concatenate([np.arange(count) for count in most])
    turn = np.where(nth < LEAST_CHECKS, 0, (nth + 0.5) / share[stratum])
    return np.bincount(stratum[turn.argsort(kind="stable")[:size]], minlength=len(tasks))


def pick(strata: Strata, lots: np.ndarray) -> np.ndarray:
    """The tasks with the lowest `lots` (random integers) in each stratum, in the order to check.

    The strata are interleaved, so a list that is cut short is still a fair sample. Each has
    its first check early.
    """
    order = np.lexsort((lots, strata.of_task))
    stratum = strata.of_task[order]
    nth = np.arange(len(order)) - (strata.tasks.cumsum() - strata.tasks)[stratum]
    chosen = nth < strata.checks[stratum]
    order, stratum, nth = order[chosen], stratum[chosen], nth[chosen]
    jitter = lots[order] % _PLACES / _PLACES
    turn = (nth + jitter) / np.where(nth, strata.checks[stratum], strata.checks.max())
    return order[turn.argsort(kind="stable")]
