"""The simulated expert, who checks the crowd's labels where that saves most."""

import numpy as np

from labelsim.analysis.methods import METHODS
from labelsim.analysis.metrics import decide
from labelsim.crowd.reviews import best_reviews, review_saving, reviews_left
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario


def deciding_method(scenario: Scenario) -> str:
    """The method whose labels are acted on: `pooled`, unless the scenario lists only others."""
    slider, methods = scenario.contest.response == "probability", scenario.labels.methods
    usable = (name for name in methods if slider or not METHODS[name].needs_slider)
    return "pooled" if "pooled" in methods else next(usable, "pooled")


def expert_verdicts(
    scenario: Scenario, belief: np.ndarray, probability: np.ndarray, truth: np.ndarray, draws: Draws
) -> np.ndarray:
    """Resamples x tasks: what the expert says, or NaN where there is no review.

    `belief` is the crowd model's probability, and `probability` that of the deciding method.
    """
    assert scenario.review is not None
    errs = draws.stream("review").random(len(truth)) < scenario.review.error_rate
    savings = review_saving(scenario, belief, decide(probability, scenario.threshold))
    verdicts = np.full(savings.shape, np.nan)
    for said, saving in zip(verdicts, savings, strict=True):
        chosen = best_reviews(saving, reviews_left(scenario))
        said[chosen] = truth[chosen] ^ errs[chosen]
    return verdicts
