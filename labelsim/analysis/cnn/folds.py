"""Stratified folds that keep each group of images together."""

import numpy as np


def stratified_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each image's fold. Folds get like shares of the groups that lean positive and of the rest."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    leaning = (np.bincount(group, labels) > sizes / 2).tolist()
    order = random.permutation(len(sizes))
    # Large groups go first, so that the small ones can even the folds out.
    order = order[np.argsort(-sizes[order], kind="stable")]
    filled = [[0] * folds, [0] * folds]
    fold_of = np.empty(len(sizes), np.intp)
    for member, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        own, other = filled[leaning[member]], filled[not leaning[member]]
        fold_of[member] = fold = min(zip(own, other, range(folds), strict=True))[2]
        own[fold] += size
    return fold_of[group]
