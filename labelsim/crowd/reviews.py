"""Which tasks are worth an expert's price."""

import numpy as np

from labelsim.scenarios.schema import Scenario


def error_cost(scenario: Scenario, probability: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Per task: the expected price of its label's being wrong."""
    costs = scenario.costs
    return np.where(label, (1 - probability) * costs.false_alarm, probability * costs.miss)


def review_cost(scenario: Scenario, probability: np.ndarray) -> np.ndarray:
    """Per task: the expert's price, and that of the expert's own errors."""
    if (review := scenario.review) is None:
        return np.full_like(probability, np.inf)
    return review.price + review.error_rate * scenario.costs.of_errors(probability, 1 - probability)


def review_saving(scenario: Scenario, probability: np.ndarray, label: np.ndarray) -> np.ndarray:
    return error_cost(scenario, probability, label) - review_cost(scenario, probability)


def reviews_left(scenario: Scenario, done: int = 0) -> int | None:
    """None if there is no limit."""
    if (review := scenario.review) is None:
        return 0
    return None if review.budget is None else max(review.budget - done, 0)


def best_reviews(saving: np.ndarray, left: int | None) -> np.ndarray:
    """The tasks whose review saves anything, best first, as far as the budget goes."""
    worthwhile = np.flatnonzero(saving > 0)
    return worthwhile[np.argsort(-saving[worthwhile], kind="stable")][:left]


def saving_forgone(saving: np.ndarray, left: int | None) -> float:
    """What a review takes from the budget: the saving on the best task that is then left out."""
    if left is None or left >= len(saving):
        return 0.0
    if not left:
        return np.inf
    return max(-float(np.partition(-saving, left)[left]), 0.0)
