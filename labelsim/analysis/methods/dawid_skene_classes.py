"""Dawid and Skene's model for many classes: each worker has a table of confusions.

Tables have a row for each cell of `crowd.classes.cells`, and a column for each class.
"""

import numpy as np

from labelsim.compiled import compiled
from labelsim.crowd.answers import UNKNOWN

_PRODUCT_OF = 30
"""So many chances can be multiplied before logarithms are needed."""
_STRIDE = np.float32(0.6)
"""After the first rounds, each goes this much further than it must, which saves a quarter."""
_MARGIN = 1e-12
_FAST = {"reassoc", "contract", "arcp", "nnan", "nsz"}


@compiled(error_model="numpy", fastmath=_FAST)
def fit_classes(
    belief: np.ndarray,
    cell: np.ndarray,
    starts: np.ndarray,
    gold_truth: np.ndarray,
    worker_starts: np.ndarray,
    smoothing: float,
    rounds: int,
    tolerance: float,
) -> None:
    """Improve `belief`, tasks x classes, in place."""
    classes = belief.shape[1]
    counts = np.zeros((worker_starts[-1], classes), np.float32)
    chance, shares, found = np.zeros_like(counts), np.empty(classes), np.full(classes, 0.5)
    product, own = np.empty(classes), np.empty(classes, np.float32)
    previous = -np.inf
    for step in range(rounds + 1):
        likelihood = 0.0
        for task in range(len(belief)):
            first, end = np.uint64(starts[task]), np.uint64(starts[task + 1])
            truth = gold_truth[task]
            if first == end:
                continue
            if not step:
                for k in range(classes):
                    own[k] = belief[task, k]
            else:
                if end - first > _PRODUCT_OF:
                    likelihood += _weigh_in_logs(product, shares, chance, cell[first:end])
                else:
                    for k in range(classes):
                        product[k] = shares[k] * chance[cell[first], k]
                    for row in range(first + np.uint64(1), end):
                        said = cell[row]
                        for k in range(classes):
                            product[k] *= chance[said, k]
                total = 0.0
                for k in range(classes):
                    total += product[k]
                seen = total if truth == UNKNOWN else max(product[truth] / shares[truth], 1e-300)
                likelihood += np.log(seen)
                for k in range(classes):
                    belief[task, k] = own[k] = product[k] / total + _MARGIN
            if truth == UNKNOWN:
                for k in range(classes):
                    found[k] += own[k]
            else:
                for k in range(classes):
                    own[k] = k == truth
            for row in range(first, end):
                said = cell[row]
                for k in range(classes):
                    counts[said, k] += own[k]
        if step:
            if likelihood - previous < tolerance * len(cell):
                break
            previous = likelihood
        _renew(chance, counts, worker_starts, smoothing, _STRIDE * (step > 1))
        production = found.sum()
        for k in range(classes):
            shares[k], found[k] = found[k] / production, 0.5


@compiled(error_model="numpy")
def _weigh_in_logs(
    product: np.ndarray, shares: np.ndarray, chance: np.ndarray, cells: np.ndarray
) -> float:
    """Sets each class's joint chance with these answers, but for a factor whose log it returns."""
    for k in range(len(shares)):
        product[k] = np.log(shares[k])
        for said in cells:
            product[k] += np.log(chance[said, k])
    scale = product.max()
    for k in range(len(shares)):
        product[k] = np.exp(product[k] - scale)
    return scale


@compiled(error_model="numpy", fastmath=True)
def _renew(
    chance: np.ndarray,
    counts: np.ndarray,
    worker_starts: np.ndarray,
    smoothing: float,
    stride: np.float32,
) -> None:
    """Turn the counts into chances, and empty them."""
    classes = counts.shape[1]
    met, total = np.empty(classes, np.float32), np.empty(classes, np.float32)
    added, further = np.float32(smoothing), np.float32(stride)
    for worker in range(len(worker_starts) - 1):
        first, end = np.uint64(worker_starts[worker]), np.uint64(worker_starts[worker + 1])
        met[:] = added * classes
        for said in range(first, end):
            for k in range(classes):
                met[k] += counts[said, k]
        total[:] = 1
        for said in range(first, end):
            for k in range(classes):
                new = (counts[said, k] + added) / met[k]
                chance[said, k] = max(new + further * (new - chance[said, k]), new / np.float32(2))
                total[k] += chance[said, k] - new
        for said in range(first, end):
            for k in range(classes):
                chance[said, k] /= total[k]
                counts[said, k] = 0
