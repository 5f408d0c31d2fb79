"""What a model's scores say of a task's class, whatever their calibration.

The scores are given a temperature, which makes them the chances of what the model means to say. A
table of the model's own confusions leads from there to the class. So a useless model gives every
task the stream's shares, and one that swaps two classes is read the right way round.
"""

import numpy as np
from scipy.special import gammaln, rel_entr

from labelsim.crowd.classes.cells import normalised

SHARPNESS = np.geomspace(0.5, 11.3, 10)
"""The log-odds of the model's first choice against its second, on a typical task."""
PRIOR_TASKS = np.geomspace(2, 2048, 6)
"""What the guess that the model errs at random may be worth, in tasks of each class."""
BELOW_LEAST = 100
"""A zero was rounded down, and is taken for this many times less than the least other score."""
MOST_TASKS = 5000
STEPS, SEARCH_STEPS = 4, 30


class ScoreFit:
    def __init__(self, score: np.ndarray, belief: np.ndarray, shares: np.ndarray) -> None:
        """`belief` is what the answers say, and shows whether the scores run in reverse."""
        self.scored = ~np.isnan(score[:, 0])
        given, least = score[self.scored], score[score > 0].min()
        logs = np.log(np.maximum(given, least)) - np.float32(np.log(BELOW_LEAST)) * (given == 0)
        self.sharpness = float(np.median(SHARPNESS))
        ways = [_in_leads(logs), _in_leads(-logs)]
        counts = [_meant(way, self.sharpness).T @ belief[self.scored] for way in ways]
        best = np.argmax([_information(pairs) for pairs in counts])
        self.logs, self.table = ways[best], _smoothed(counts[best], shares)
        """What the model means x classes."""

    def prior(self, shares: np.ndarray) -> np.ndarray:
        """Tasks x classes: by the score alone, or the stream's `shares` without one."""
        prior = np.tile(shares, (len(self.scored), 1))
        prior[self.scored] = _meant(self.logs, self.sharpness) @ self.table
        return prior

    def learn(
        self, likelihood: np.ndarray, weight: np.ndarray, shares: np.ndarray, search: bool = False
    ) -> None:
        """Explain the answers and truths of the tasks with a `weight`; `search` every sharpness."""
        # Of a long log, an even sample in proportion to the weights.
        weight = weight[self.scored]
        step = max(weight.sum(), 1) / MOST_TASKS
        drawn = np.diff(np.floor(weight.cumsum() / step), prepend=0)
        rows = np.flatnonzero(drawn)
        logs, likelihood = self.logs[rows], normalised(likelihood[self.scored][rows])
        weight = (drawn[rows] * min(step, 1)).astype(np.float32)

        def fit(sharpness: float) -> tuple[float, float, np.ndarray]:
            meant, table = _meant(logs, sharpness), self.table
            for _ in range(SEARCH_STEPS if search else STEPS):
                chance = np.einsum("tk,tk->t", meant @ table, likelihood)
                counts = table * (meant.T @ (likelihood * (weight / chance)[:, None]))
                table = _smoothed(counts, shares)
            return weight @ np.log(chance), sharpness, table

        fits = map(fit, SHARPNESS if search else [self.sharpness])
        _, self.sharpness, self.table = max(fits, key=lambda found: found[0])


def _in_leads(logs: np.ndarray) -> np.ndarray:
    """Each class's distance behind the first, in units of the first's usual lead."""
    logs = logs - logs.max(axis=1, keepdims=True)
    lead = -np.partition(logs, -2, axis=1)[:, -2]
    return logs / (np.median(lead[lead > 0]) if lead.any() else 1)


def _meant(logs: np.ndarray, sharpness: float) -> np.ndarray:
    return normalised(np.exp(np.maximum(np.float32(sharpness) * logs, -30)))


def _information(counts: np.ndarray) -> float:
    """The mutual information of a table's rows and columns, times its total."""
    return rel_entr(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())).sum()


def _smoothed(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Toward a model that knows or guesses, as far as the counts' marginal likelihood bids."""
    counts = counts.astype(float)
    met = counts.sum(axis=1)
    by_luck = met @ shares
    knows = max(np.trace(counts) - by_luck, 0) / (met.sum() - by_luck + 1)
    usual = knows * np.eye(len(shares)) + (1 - knows) * shares

    def evidence(tasks: float) -> float:
        by_cell = gammaln(counts + tasks * usual) - gammaln(tasks * usual)
        return float(by_cell.sum() - (gammaln(met + tasks) - gammaln(tasks)).sum())

    return normalised(counts + max(PRIOR_TASKS, key=evidence) * usual).astype(np.float32)
