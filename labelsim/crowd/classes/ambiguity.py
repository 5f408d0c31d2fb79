"""How far a task's answers repeat one another's mistakes.

Were all errors independent, ten answers would settle any task. But some tasks are ambiguous, and
there a split vote is itself the best guess at the class. One number, the correlation of a task's
answers, says both how many independent answers they are worth, and how far to believe the vote.
"""

import numpy as np

from labelsim.crowd.answers import offsets
from labelsim.crowd.classes.cells import normalised
from labelsim.crowd.classes.workers import ConfusionFit

CORRELATIONS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.4])
USUAL_CORRELATION, USUAL_VOTES = 0.2, 3.0
"""What real crowds have, and its weight against each task's answers beyond the third."""
MOST_AMBIGUOUS = 0.8
"""The vote's share in a task's probabilities, with very many answers."""
PRIOR_VOTES = 0.5
BASE_RATE = 0.5
"""People allow for a class's rarity in part, and this power of its share does the rest."""
PROBED_ANSWERS = 10_000


def correlation(workers: ConfusionFit, prior: np.ndarray) -> float:
    """The one that best predicts each answer from its task's others. `prior` is per task."""
    answers = workers.answers
    tasks = np.flatnonzero(answers.votes > 3)
    if not len(tasks):
        return USUAL_CORRELATION
    tasks = tasks[:: answers.votes[tasks].sum() // PROBED_ANSWERS + 1]
    votes = answers.votes[tasks]
    starts = offsets(votes)[:-1]
    rows = np.arange(votes.sum()) + np.repeat(answers.starts[tasks] - starts, votes)
    chances = workers.chances(rows)
    others = np.add.reduceat(logs := np.log(chances), starts).repeat(votes, axis=0) - logs
    others -= others.max(axis=1, keepdims=True)
    before, counts = prior[answers.task[rows]], votes.repeat(votes) - 1

    def fit(value: float) -> float:
        belief = normalised(before * np.exp(others * worth(counts, value)[:, None]))
        return float(np.log(np.einsum("rk,rk->r", belief, chances)).sum())

    # Workers' confusions can explain any agreement among three, and nearly any among four.
    best, weight = max(CORRELATIONS, key=fit), np.mean(votes - 3) ** 2
    return float((weight * best + USUAL_VOTES * USUAL_CORRELATION) / (weight + USUAL_VOTES))


def worth(votes: np.ndarray, correlation: float) -> np.ndarray:
    """What each of so many answers is worth in independent ones: one over the design effect."""
    return (1 / (1 + correlation * np.maximum(votes - 1, 0))).astype(np.float32)


def by_vote(votes: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Tasks x classes: the weighted `votes` as probabilities, for the tasks of a `stream`."""
    # Not the fitted shares, which can lose a rare class that never wins a vote.
    shares = normalised(stream.astype(np.float32) @ votes + 1)
    return normalised((votes + np.float32(PRIOR_VOTES) * shares) * shares**BASE_RATE)
