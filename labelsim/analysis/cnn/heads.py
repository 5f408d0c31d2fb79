"""Frozen training: many linear heads on fixed features, in one compiled pass."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from labelsim.analysis.cnn.features import backbone_of
from labelsim.analysis.cnn.fits import Setting, TrainingSet
from labelsim.analysis.cnn.shared_cache import digest
from labelsim.compiled import compiled
from labelsim.scenarios.model import Model

if TYPE_CHECKING:
    from labelsim.analysis.cnn.network import Network

# Adam's usual constants, which are PyTorch's defaults.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Frozen:
    together = True

    def __init__(self, features: np.ndarray, model: Model) -> None:
        self.features, self.model = features, model
        self.key = digest("frozen", features)

    def held_out(
        self,
        training: TrainingSet,
        test: np.ndarray,
        settings: Sequence[Setting],
        epochs: Sequence[int],
    ) -> np.ndarray:
        weights, biases = fit_heads(self.features, training, settings, epochs)
        # Not a matrix product, whose rounding would depend on the threads and the other heads.
        return np.einsum("sef,tf->set", weights, self.features[test]) + biases[..., None]

    def network(self, training: TrainingSet, setting: Setting, epochs: int) -> "Network":
        from labelsim.analysis.cnn.network import Network

        weights, biases = fit_heads(self.features, training, [setting], [epochs])
        return Network(backbone_of(self.model), weights[0, 0], biases[0, 0])


def standardising(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a scale. A feature that hardly varies is not blown up to match the others."""
    variance = features.var(axis=0)
    scale = np.sqrt((variance + variance.mean()) / 2)
    return features.mean(axis=0), np.where(scale > 1e-6, scale, np.float32(1))


def fit_heads(
    features: np.ndarray, training: TrainingSet, settings: Sequence[Setting], epochs: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (settings x epochs x features) and biases, to be applied to the raw features."""
    seen = features[training.rows]
    centre, scale = standardising(seen)
    inputs = np.ones((len(seen), seen.shape[1] + 1), np.float32)
    inputs[:, :-1] = (seen - centre) / scale
    labels = training.labels.astype(np.float32)
    orders = np.array(list(training.orders(epochs[-1])))
    sizes, rates, l2 = np.array(settings, np.float32).T
    heads = np.empty((len(settings), len(epochs), inputs.shape[1]), np.float32)
    for size in np.unique(sizes):
        alike = sizes == size
        heads[alike] = _adam(
            inputs,
            labels,
            training.base_log_odds,
            orders,
            int(size),
            rates[alike],
            l2[alike],
            np.array(epochs),
        )
    weights = heads[..., :-1] / scale
    return weights, training.base_log_odds + heads[..., -1] - (weights * centre).sum(axis=-1)


@compiled(fastmath=True, error_model="numpy")
def _adam(
    inputs: np.ndarray,
    labels: np.ndarray,
    offset: float,
    orders: np.ndarray,
    batch: int,
    rates: np.ndarray,
    l2: np.ndarray,
    epochs: np.ndarray,
) -> np.ndarray:
    """Every head learns from a minibatch while it is in the processor's cache."""
    rows, width = inputs.shape
    heads = len(rates)
    kept = np.empty((heads, len(epochs), width), np.float32)
    weights = np.zeros((heads, width), np.float32)
    means = np.zeros((heads, width), np.float32)
    squares = np.zeros((heads, width), np.float32)
    gradient, errors = np.empty(width, np.float32), np.empty(batch, np.float32)
    step = checkpoint = 0
    for epoch in range(len(orders)):
        for first in range(0, rows, batch):
            chosen = orders[epoch, first : first + batch]
            step += 1
            for head in range(heads):
                _errors(inputs, labels, offset, chosen, weights[head], errors)
                _gradient(inputs, chosen, errors, weights[head], l2[head], gradient)
                _step(weights[head], means[head], squares[head], gradient, rates[head], step)
        if epoch + 1 == epochs[checkpoint]:
            for head in range(heads):
                for j in range(width):
                    kept[head, checkpoint, j] = weights[head, j]
            checkpoint += 1
    return kept


@compiled(fastmath=True, error_model="numpy")
def _errors(
    inputs: np.ndarray,
    labels: np.ndarray,
    offset: float,
    chosen: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
) -> None:
    """The slope of the minibatch's mean cross-entropy in each image's log-odds."""
    for i in range(len(chosen)):
        row, total = inputs[chosen[i]], np.float32(offset)
        for j in range(len(weights)):
            total += row[j] * weights[j]
        errors[i] = total
    for i in range(len(chosen)):
        probability = 1 / (1 + math.exp(min(-errors[i], np.float32(60))))
        errors[i] = (probability - labels[chosen[i]]) / len(chosen)


@compiled(fastmath=True, error_model="numpy")
def _gradient(
    inputs: np.ndarray,
    chosen: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    l2: float,
    gradient: np.ndarray,
) -> None:
    for j in range(len(weights)):
        gradient[j] = l2 * weights[j]
    for i in range(len(chosen)):
        row, error = inputs[chosen[i]], errors[i]
        for j in range(len(weights)):
            gradient[j] += error * row[j]


@compiled(fastmath=True, error_model="numpy")
def _step(
    weights: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    gradient: np.ndarray,
    rate: float,
    step: int,
) -> None:
    stride = np.float32(rate / (1 - _MEAN_DECAY**step))
    unbias = np.float32(1 / (1 - _SQUARE_DECAY**step))
    for j in range(len(weights)):
        slope = gradient[j]
        mean = means[j] + np.float32(1 - _MEAN_DECAY) * (slope - means[j])
        square = squares[j] + np.float32(1 - _SQUARE_DECAY) * (slope * slope - squares[j])
        weights[j] -= stride * mean / (np.sqrt(square * unbias) + np.float32(_EPSILON))
        means[j], squares[j] = mean, square
