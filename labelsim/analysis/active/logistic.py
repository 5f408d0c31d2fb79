"""Logistic regression that is cheap to refit after every label.

It minimises what scikit-learn's `LogisticRegression()` does: the log loss plus half the squared
coefficients, with a free intercept. The solution and the inverse curvature are kept between fits,
so one more row takes a few BFGS steps.
"""

import numpy as np

from labelsim.compiled import compiled

_WEIGHTS, _GRADIENT, _STEP, _TRIED, _NEW_GRADIENT, _SCRATCH = range(6)
_LABELS, _RESIDUALS = range(2)
# The fit stops once the next step would lower the loss by less than half of this.
_TOLERANCE = 1e-7
_MOST_STEPS = 2000


class Logistic:
    def __init__(self, features: np.ndarray) -> None:
        rows, width = len(features), features.shape[1] + 1
        # One attribute to a row, so that the loops run over tasks and vectorise.
        self._columns = np.ones((width, rows))
        self._columns[:-1] = features.T
        self._design = np.empty((width, rows))
        self._per_row = np.empty((2, rows))
        self._vectors = np.zeros((6, width))
        self._inverse = np.eye(width)
        self._scores = np.empty(rows)
        self._fitted = 0

    @property
    def weights(self) -> np.ndarray:
        """The coefficients, and then the intercept."""
        return self._vectors[_WEIGHTS]

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        _refit(
            *(self._columns, rows, labels, self._fitted),
            *(self._design, self._per_row, self._vectors, self._inverse, self._scores),
        )
        self._fitted = len(rows)
        return self._scores


@compiled(fastmath=True, error_model="numpy")
def _combine(columns: np.ndarray, weights: np.ndarray, count: int, out: np.ndarray) -> None:
    for i in range(count):
        out[i] = 0.0
    for j in range(len(weights)):
        weight, column = weights[j], columns[j]
        for i in range(count):
            out[i] += weight * column[i]


@compiled(fastmath=True, error_model="numpy")
def _dot(left: np.ndarray, right: np.ndarray, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@compiled(fastmath=True, error_model="numpy", inline="always")
def _sigmoid(score: float) -> float:
    """Good to 1e-11. A series and repeated squaring vectorise, which `math.exp` does not."""
    x = min(max(-score, -36.0), 36.0) / 64
    power = 1 + x * (1 / 8 + x * (1 / 72 + x * (1 / 720)))
    power = 1 + x * (1 / 4 + x * (1 / 20 + x * (1 / 120 + x * power / 840)))
    power = 1 + x * (1 + x * (1 / 2 + x * power / 6))
    for _ in range(6):
        power *= power
    return 1 / (1 + power)


@compiled(fastmath=True, error_model="numpy")
def _add_row(
    columns: np.ndarray, row: int, label: float, vectors: np.ndarray, inverse: np.ndarray
) -> None:
    """Add one row's share to the gradient and, by Sherman-Morrison, to the curvature."""
    width, x, pull = len(inverse), vectors[_TRIED], vectors[_SCRATCH]
    for j in range(width):
        x[j] = columns[j, row]
    chance = _sigmoid(_dot(x, vectors[_WEIGHTS], width))
    _combine(inverse, x, width, pull)
    shrink = chance * (1 - chance) / (1 + chance * (1 - chance) * _dot(x, pull, width))
    for j in range(width):
        vectors[_GRADIENT, j] += (chance - label) * x[j]
        for k in range(width):
            inverse[j, k] -= shrink * pull[j] * pull[k]


@compiled(fastmath=True, error_model="numpy")
def _slope(
    design: np.ndarray, per_row: np.ndarray, count: int, vectors: np.ndarray, length: float
) -> float:
    """Try a length of step: leave the gradient there, and return the loss's slope along it."""
    width, tried, gradient = len(design), vectors[_TRIED], vectors[_NEW_GRADIENT]
    labels, residuals = per_row[_LABELS], per_row[_RESIDUALS]
    for j in range(width):
        tried[j] = vectors[_WEIGHTS, j] - length * vectors[_STEP, j]
    _combine(design, tried, count, residuals)
    for i in range(count):
        residuals[i] = _sigmoid(residuals[i]) - labels[i]
    for j in range(width):
        gradient[j] = _dot(design[j], residuals, count) + (tried[j] if j < width - 1 else 0.0)
    return -_dot(gradient, vectors[_STEP], width)


@compiled(fastmath=True, error_model="numpy")
def _move(vectors: np.ndarray, inverse: np.ndarray) -> None:
    """Go to the point last tried, and correct the inverse curvature by what the way showed."""
    width, moved, change, pull = len(inverse), vectors[_TRIED], vectors[_STEP], vectors[_SCRATCH]
    for j in range(width):
        moved[j], vectors[_WEIGHTS, j] = moved[j] - vectors[_WEIGHTS, j], moved[j]
        change[j] = vectors[_NEW_GRADIENT, j] - vectors[_GRADIENT, j]
        vectors[_GRADIENT, j] = vectors[_NEW_GRADIENT, j]
    bend = _dot(moved, change, width)
    if bend <= 0:
        return
    _combine(inverse, change, width, pull)
    stretch = 1 + _dot(change, pull, width) / bend
    for j in range(width):
        along, across = (stretch * moved[j] - pull[j]) / bend, moved[j] / bend
        for k in range(width):
            inverse[j, k] += along * moved[k] - across * pull[k]


@compiled(fastmath=True, error_model="numpy")
def _refit(
    columns: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    fitted: int,
    design: np.ndarray,
    per_row: np.ndarray,
    vectors: np.ndarray,
    inverse: np.ndarray,
    scores: np.ndarray,
) -> None:
    width, count, gradient, step = len(columns), len(rows), vectors[_GRADIENT], vectors[_STEP]
    for i in range(fitted):
        if labels[i] != per_row[_LABELS, i]:
            for j in range(width):
                gradient[j] += (per_row[_LABELS, i] - labels[i]) * design[j, i]
            per_row[_LABELS, i] = labels[i]
    for i in range(fitted, count):
        per_row[_LABELS, i] = labels[i]
        for j in range(width):
            design[j, i] = columns[j, rows[i]]
        _add_row(columns, rows[i], per_row[_LABELS, i], vectors, inverse)

    for _ in range(_MOST_STEPS):
        _combine(inverse, gradient, width, step)
        gain = _dot(gradient, step, width)
        if gain < _TOLERANCE:
            break
        # The loss is convex, so a step is good once the slope has flattened.
        length, short, long = 1.0, 0.0, 0.0
        for _ in range(60):
            slope = _slope(design, per_row, count, vectors, length)
            if slope > 0.3 * gain:
                long = length
            elif slope < -0.9 * gain:
                short = length
            else:
                break
            length = (short + long) / 2 if long else 4 * length
        _move(vectors, inverse)
    _combine(columns, vectors[_WEIGHTS], len(scores), scores)
