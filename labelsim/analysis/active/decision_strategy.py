"""Whether people's answers follow a few median splits, or a weighing of everything in view.

A *reading* is an attribute with a direction. Reading j takes a high value of attribute j to mean
yes, and reading j + attributes a low one. Answers are 1 or -1.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, ndtri

from labelsim.analysis.active.features import medians
from labelsim.analysis.active.logistic import Logistic

_DEEPEST_TREE = 3
_TREES_KEPT = 6
# How far from a median, in normal scores, the odds of following the cue reach e to 1.
_BLURS = (0.005, 0.12, 0.3)
# The share of answers that go against even a clear cue.
_LAPSE = 0.01
# Before any answer is seen, the log-odds of someone who weighs everything spread about this far.
_SPREADS = (2, 6)
# Beyond the luck of choosing among the readings, a further node costs this much log-odds.
_NODE_PRICE = 1.0


class InferredTree(NamedTuple):
    readings: tuple[int, ...]
    exits: tuple[int, ...]
    """The answer that ends the search at each reading but the last."""
    blur: float
    """How unsteadily the medians are placed."""
    evidence: float
    """The log-odds of the answers under this tree against chance, less the price of finding it."""

    def margins(self, distances: np.ndarray) -> np.ndarray:
        """Above 0 where the tree says yes."""
        nodes = (cue_and_direction(reading, distances.shape[1]) for reading in self.readings)
        *earlier, margin = (direction * distances[:, cue] for cue, direction in nodes)
        for own, ends_on in zip(earlier[::-1], self.exits[::-1], strict=True):
            margin = np.maximum(own, margin) if ends_on > 0 else np.minimum(own, margin)
        return margin


def median_distances(attributes: np.ndarray) -> np.ndarray:
    """In normal scores, and 0 where a value is missing or an attribute never varies."""
    middle, top = medians(attributes), np.fmax.reduce(attributes)
    high = np.where(middle < top, attributes > middle, attributes >= middle)
    known = np.count_nonzero(~np.isnan(attributes), axis=0).clip(1)
    places = (pd.DataFrame(attributes).rank().to_numpy() - 0.5) / known
    distances = ndtri(places) - ndtri(1 - high.sum(axis=0) / known)
    return np.where(np.isfinite(distances), distances, 0).astype(np.float32)


def cue_and_direction(reading: int, attributes: int) -> tuple[int, int]:
    return reading % attributes, 1 if reading < attributes else -1


def agreement(distances: np.ndarray, answers: np.ndarray, blur: float) -> np.ndarray:
    """Rows x readings: the log-odds of the answer if that reading decided, against chance."""
    follows = expit(np.hstack([distances, -distances]) * answers[:, None].astype(np.float32) / blur)
    return np.log(2 * (_LAPSE + (1 - 2 * _LAPSE) * follows))


def likeliest_tree(distances: np.ndarray, answers: np.ndarray) -> InferredTree:
    trees = (tree for blur in _BLURS for tree in _best_trees(distances, answers, blur))
    return max(trees, key=lambda tree: tree.evidence)


def _best_trees(distances: np.ndarray, answers: np.ndarray, blur: float) -> list[InferredTree]:
    """The best of each depth, by a beam search."""
    # Signed so that it rises toward yes. An exit on yes is then a floor, and one on no a ceiling.
    signs = answers.astype(np.float32)
    toward_yes = agreement(distances, answers, blur).T * signs
    price = math.log(len(toward_yes))
    stems: list[tuple[tuple[int, ...], tuple[int, ...]]] = [((), ())]
    floors = np.full((1, len(answers)), -np.inf, np.float32)
    ceilings, best = -floors, []
    for depth in range(min(_DEEPEST_TREE, distances.shape[1])):
        grown = np.minimum(np.maximum(toward_yes, floors[:, None]), ceilings[:, None])
        evidence = grown @ signs - price - depth * (price + _NODE_PRICE)
        kept = np.argsort(-evidence, axis=None, kind="stable")[:_TREES_KEPT]
        parents, lasts = np.unravel_index(kept, evidence.shape)
        trees = [
            InferredTree(
                (*stems[parent][0], last), stems[parent][1], blur, float(evidence[parent, last])
            )
            for parent, last in zip(parents.tolist(), lasts.tolist(), strict=True)
        ]
        best.append(trees[0])
        stems = [(tree.readings, (*tree.exits, ends_on)) for ends_on in (1, -1) for tree in trees]
        ended = grown[parents, lasts]
        floors, ceilings = np.r_[ended, floors[parents]], np.r_[ceilings[parents], ended]
    return best


def weighing_evidence(features: np.ndarray, answers: np.ndarray) -> float:
    """The log-odds against chance of a tree's rival: a logistic regression on every attribute."""
    return max(_laplace_evidence(features, answers, spread) for spread in _SPREADS)


def _laplace_evidence(features: np.ndarray, answers: np.ndarray, spread: float) -> float:
    scale = spread / math.sqrt(features.shape[1])
    model = Logistic(features * scale)
    scores = model.fit(np.arange(len(answers)), (answers > 0).astype(np.int8))
    weights = model.weights[:-1]
    design = np.c_[features * scale, np.full(len(answers), spread)]
    design *= np.sqrt(expit(scores) * expit(-scores))[:, None]
    curvature = design.T @ design if len(design) > len(weights) else design @ design.T
    price = (weights @ weights + np.linalg.slogdet(np.eye(len(curvature)) + curvature)[1]) / 2
    fit = (log_expit(scores * answers) + math.log(2)).sum()
    return float(fit - price)
