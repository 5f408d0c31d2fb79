"""Leaving tasks to a model's score, as far as people have shown that it can be trusted."""

import numpy as np

SAMPLED_SHARE, FEWEST_SAMPLED = 0.03, 30
"""These get an answer whatever their score, or nothing would show that it had gone wrong."""
FIRST_WAVE = 150


def sampled(lots: np.ndarray) -> np.ndarray:
    """Per task, from a random number between 0 and 1 for each."""
    return lots < max(SAMPLED_SHARE, FEWEST_SAMPLED / len(lots))


def wave(answered: int) -> int:
    """How many tasks are sent for a first answer at once, when so many have had one.

    Each wave shows better which of the remaining tasks need nobody.
    """
    return max(FIRST_WAVE, answered)
