"""Stratified folds that keep each group of images together."""

import warnings

import numpy as np


def stratified_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each image's fold. Folds get like numbers of the groups that lean positive and of the rest.

    `StratifiedGroupKFold` would also even out their sizes, but takes a second per 10,000 groups.
    """
    from sklearn.model_selection import StratifiedKFold  # slow to load

    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    leaning = np.bincount(group, labels) > sizes / 2
    if np.bincount(leaning).max() < folds:  # too few for the splitter, so deal each side in turn
        return np.lexsort((random.random(len(sizes)), leaning)).argsort()[group] % folds
    splitter = StratifiedKFold(folds, shuffle=True, random_state=random.integers(2**32))
    fold_of = np.empty(len(sizes), np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, held) in enumerate(splitter.split(leaning, leaning)):
            fold_of[held] = fold
    return fold_of[group]
