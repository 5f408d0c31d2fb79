"""A smooth guess at every policy's outcomes, from single contests of some: a Gaussian process."""

import itertools

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

LENGTH = 3.0
"""The distance between two policies at which they tell little about each other."""
NOISES = (1e-4, 0.003, 0.02, 0.1, 0.4)
"""The variance between contests over that between policies. Each outcome takes the likeliest."""
SHARED_LUCK = (0.5, 0.85)
"""The share of that variance which contests with the same people and tasks have in common. It is
high for a twin, each of whose replicates draws another crowd."""
_TREND = 0.05


class Surrogate:
    """Fits many outcomes at once. `places` is contests x levers, `outcomes` contests x outcomes."""

    def __init__(self, places: np.ndarray, replicates: np.ndarray, outcomes: np.ndarray) -> None:
        self.places, self.level = places, outcomes.mean(axis=0)
        centred, signal, count = outcomes - self.level, self._kernel(places), len(places)
        self.weights, self.residuals = np.zeros((2, *outcomes.shape))
        least = np.full(outcomes.shape[1], np.inf)
        for noise, shared in itertools.product(NOISES, SHARED_LUCK):
            luck = shared * np.equal.outer(replicates, replicates) + (1 - shared) * np.eye(count)
            factor = cho_factor(signal + noise * luck)
            inverse = cho_solve(factor, np.eye(count))
            weights = inverse @ centred
            deviance = count * np.log((weights * centred).sum(axis=0) + 1e-30)
            deviance += 2 * np.log(factor[0].diagonal()).sum()
            better, least = deviance < least, np.minimum(deviance, least)
            # A contest pulls the fit toward itself, and so understates its own luck.
            left = np.sqrt(noise * ((luck @ inverse) * luck).sum(axis=1, keepdims=True))
            self.weights[:, better] = weights[:, better]
            self.residuals[:, better] = noise * luck @ weights[:, better] / left

    def predict(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places x outcomes: the mean, and the standard deviation between contests near there."""
        near = 1 / (1 + cdist(places, self.places, "sqeuclidean")) ** 2
        variance = near @ self.residuals**2 / near.sum(axis=1, keepdims=True)
        return self.level + self._kernel(places) @ self.weights, np.sqrt(variance) + 1e-9

    def _kernel(self, places: np.ndarray) -> np.ndarray:
        """A level, a linear trend and Matérn 5/2."""
        apart, centre = np.sqrt(5) * cdist(places, self.places) / LENGTH, self.places.mean(axis=0)
        trend = _TREND * (places - centre) @ (self.places - centre).T
        return 1 + trend + (1 + apart + apart**2 / 3) * np.exp(-apart)
