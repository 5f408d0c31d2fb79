"""Gibbs sampling of the simulated annotator's settings, as a log shows them.

The classes of tasks without a truth are drawn from the crowd model, which allows for the hard
negatives that this model's normal difficulty does not.

Each answer has a hidden margin, which is above zero for a yes (a probit model). Given the margins,
a task or a worker is a normal regression. Those are integrated out when the crowd's parameters
move, or the chain would crawl where each has only a few answers. The criterion's settings are a
regression too, on its slopes at the point that the warm-up finds.
"""

import math
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

from labelsim.crowd.answers import UNKNOWN
from labelsim.workflows.fit.criteria import Criteria, expected_criteria
from labelsim.workflows.fit.pilot import DEFAULTS, Pilot

Values = dict[str, float]
"""Settings of the signal-detection model, by key."""
_FREEDOM = 4


class Prior(NamedTuple):
    centre: float
    width: float
    of_logarithm: bool = False
    low: float = 0.0
    high: float = 15.0

    def scaled(self, value: float) -> float:
        return math.log(value) if self.of_logarithm else value

    def unscaled(self, value: float) -> float:
        low, high = self.scaled(self.low), self.scaled(self.high)
        value = min(max(value, low), high)
        return math.exp(value) if self.of_logarithm else value

    def log_density(self, value: np.ndarray | float) -> np.ndarray:
        """Student's t with few degrees of freedom, so that an unusual crowd overrules it."""
        gap = np.log(value / self.centre) if self.of_logarithm else value - self.centre
        return -(_FREEDOM + 1) / 2 * np.log1p((gap / self.width) ** 2 / _FREEDOM)


# Three votes a task say little about difficulty. Its prior is where public crowd logs put it.
PRIORS = {
    "sensitivity": Prior(2.0, 1.5),
    "sensitivity_spread": Prior(1.0, 0.6, of_logarithm=True, low=0.01),
    "difficulty": Prior(0.28, 0.3, of_logarithm=True, low=0.005, high=4.0),
    "difficulty_contrast": Prior(0.0, 0.22, low=-0.95, high=0.95),
    "bias": Prior(0.0, 0.8, low=-15.0),
    "bias_spread": Prior(0.45, 0.6, of_logarithm=True, low=0.01),
    "misleading": Prior(0.008, 0.6, of_logarithm=True, low=0.0001, high=0.12),
    "overlap": Prior(0.5, 0.5, low=-0.99, high=0.99),
    "feedback_step": Prior(DEFAULTS.feedback_step, 0.2, of_logarithm=True, low=0.001, high=3.0),
    "feedback_fade": Prior(DEFAULTS.feedback_fade, 1.0, of_logarithm=True, low=1e-5, high=0.08),
    "suggestion_weight": Prior(DEFAULTS.suggestion_weight, 1.0, low=-15.0),
    "payoff_weight": Prior(DEFAULTS.payoff_weight, 0.5),
}
HELD = DEFAULTS.model_dump() | {"overlap": 0.0}
"""The values of keys that a log does not determine. `overlap` is the assistant's."""
CRITERION_KEYS = ("bias", "feedback_step", "feedback_fade", "suggestion_weight", "payoff_weight")
_SWEEPS_PER_EXPANSION = 15
_NUDGE = 0.05
"""The finite difference that gives a slope."""


class Draw(NamedTuple):
    crowd: Values
    positive: np.ndarray
    """Per task."""
    signal: np.ndarray
    """Per task: what it looks like, per unit of sensitivity."""
    sensitivity: np.ndarray
    """Per worker."""
    bias: np.ndarray
    """Per worker: their own lean."""
    criterion: np.ndarray
    """Per answer."""
    margin: np.ndarray
    """Per answer."""


class Chain:
    """Keys that are not `free` stay at their defaults."""

    def __init__(self, pilot: Pilot, free: Collection[str]) -> None:
        self.pilot, self.free = pilot, free
        self.random = pilot.draws.stream("chain")
        self.crowd = {key: PRIORS[key].centre if key in free else HELD[key] for key in PRIORS}
        self.side = 2.0 * pilot.yes - 1
        self.positive = pilot.seems_positive
        self.signal = self.positive - 0.5
        self.sensitivity = np.full(len(pilot.workload), DEFAULTS.sensitivity)
        self.lean = np.zeros(len(pilot.workload))
        self.keys = [key for key in CRITERION_KEYS if key in free]
        self.likeliest = np.array([PRIORS[key].scaled(self.crowd[key]) for key in self.keys])
        self._expand()

    def _expand(self) -> None:
        """Take the criterion as `base + values @ slopes + sensitivity * pull`, near here."""
        history, worker = self.pilot.history, self.pilot.worker

        def criteria(values: np.ndarray, widening: float = 0.0) -> Criteria:
            crowd = self.crowd | self._unscaled(values)
            return expected_criteria(history, crowd, self.sensitivity, widening)

        self.values = self.origin = self.likeliest
        mean, self.jitter = criteria(self.values)
        slopes = [
            criteria(self.values + nudge).mean - criteria(self.values - nudge).mean
            for nudge in _NUDGE * np.eye(len(self.keys))
        ]
        self.slopes = np.reshape(slopes, (len(self.keys), len(mean))) / (2 * _NUDGE)
        self.pull = (criteria(self.values, _NUDGE).mean - mean) / _NUDGE
        self.base = mean - self.values @ self.slopes - self.sensitivity[worker] * self.pull
        self.own_slopes = np.reshape(
            [np.bincount(worker, slope) for slope in self.slopes], (len(self.keys), len(self.lean))
        )
        self.slope_products = self.slopes @ self.slopes.T

    def _unscaled(self, values: np.ndarray) -> Values:
        pairs = zip(self.keys, values.tolist(), strict=True)
        return {key: PRIORS[key].unscaled(value) for key, value in pairs}

    def run(self, warm_up: int, draws: int, apart: int) -> Iterator[Draw]:
        task, worker = self.pilot.task, self.pilot.worker
        for sweep in range(1 - warm_up, draws * apart + 1):
            if sweep < 0 and sweep % _SWEEPS_PER_EXPANSION == 0 and self.pilot.history.taught:
                self._expand()
            sensitivity, shared = self.sensitivity[worker], self.values @ self.slopes
            criterion = self.base + shared + self.lean[worker] + sensitivity * self.pull
            margin, luck = self._draw_margins(sensitivity * self.signal[task] - criterion)
            criterion += luck
            if sweep > 0 and sweep % apart == 0:
                crowd = self.crowd | self._unscaled(self.values)
                people = self.sensitivity, self.lean
                yield Draw(crowd, self.positive, self.signal, *people, criterion, margin)
            if sweep % apart == 0:
                self._draw_classes()
            self._draw_tasks(sensitivity, margin + criterion)
            looks, evidence = self.signal[task] - self.pull, margin + self.base + luck
            self._draw_sensitivities(looks, evidence + shared + self.lean[worker])
            self._draw_criteria(self.sensitivity[worker] * looks - evidence)
            if "difficulty" in self.free:
                self._draw_gap(evidence + self.values @ self.slopes + self.lean[worker])

    def _draw_margins(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Also how far the luck of earlier errors had moved each criterion."""
        if not self.pilot.history.taught:
            return self.side * self._above_zero(self.side * mean), 0.0
        scale, share = self.side * np.sqrt(1 + self.jitter), self.jitter / (1 + self.jitter)
        margin = scale * self._above_zero(mean / scale)
        doubt = np.sqrt(share) * self.random.standard_normal(len(mean))
        return margin, share * (mean - margin) + doubt

    def _draw_tasks(self, sensitivity: np.ndarray, evidence: np.ndarray) -> None:
        task, side = self.pilot.task, 2.0 * self.positive - 1
        precision = np.bincount(task, sensitivity**2)
        total = np.bincount(task, sensitivity * evidence)
        misled = np.where(self.positive, self.pilot.misled[1], self.pilot.misled[0])

        def usual(crowd: Values) -> tuple[np.ndarray, np.ndarray]:
            """The mean and spread of a task that does not mislead, given the model's score."""
            spread = crowd["difficulty"] * (1 + side * crowd["difficulty_contrast"])
            mean = side * (0.5 - spread * crowd["overlap"] * misled)
            return mean, spread * math.sqrt(1 - crowd["overlap"] ** 2)

        def fits(crowd: Values) -> tuple[np.ndarray, np.ndarray | float]:
            """If the task looks like its own class, and if like the other."""
            (mean, spread), share = usual(crowd), crowd["misleading"]
            plain = _log_evidence(precision, total, mean, spread) + math.log1p(-share)
            if not share:
                return plain, -np.inf
            return plain, _log_evidence(precision, total, mean - side, spread) + math.log(share)

        keys = ("difficulty", "difficulty_contrast", "misleading", "overlap")
        self._move(keys, lambda crowd: np.logaddexp(*fits(crowd)))
        self.misleads = self.random.random(len(side)) > expit(np.subtract(*fits(self.crowd)))
        mean, spread = usual(self.crowd)
        mean, deviation = _updated(precision, total, mean - side * self.misleads, spread)
        self.signal = mean + deviation * self.random.standard_normal(len(mean))

    def _draw_classes(self) -> None:
        if (model := self.pilot.model) is not None:
            drawn = model.draw_classes(self.pilot.tasks, self.random)
            self.positive = np.where(self.pilot.truth == UNKNOWN, drawn, self.positive)

    def _draw_sensitivities(self, looks: np.ndarray, evidence: np.ndarray) -> None:
        worker = self.pilot.worker
        precision, total = np.bincount(worker, looks**2), np.bincount(worker, looks * evidence)

        def fits(crowd: Values) -> tuple[np.ndarray, float]:
            """With a sensitivity above zero, and with one that was cut off at zero."""
            usual = crowd["sensitivity"], crowd["sensitivity_spread"]
            mean, deviation = _updated(precision, total, *usual)
            seeing = _log_evidence(precision, total, *usual) + log_ndtr(mean / deviation)
            return seeing, log_ndtr(-usual[0] / usual[1])

        self._move(("sensitivity", "sensitivity_spread"), lambda crowd: np.logaddexp(*fits(crowd)))
        sees = self.random.random(len(total)) < expit(np.subtract(*fits(self.crowd)))
        usual = self.crowd["sensitivity"], self.crowd["sensitivity_spread"]
        mean, deviation = _updated(precision, total, *usual)
        self.sensitivity = sees * deviation * self._above_zero(mean / deviation)

    def _draw_criteria(self, leaning: np.ndarray) -> None:
        """The shared settings, with people's leans integrated out, and then those leans."""
        count, total = self.pilot.workload, np.bincount(self.pilot.worker, leaning)
        priors = [PRIORS[key] for key in self.keys]
        centres = np.array([prior.scaled(prior.centre) for prior in priors])
        # Student's t is a normal whose precision is drawn from a gamma distribution.
        room = np.array([_FREEDOM * prior.width**2 for prior in priors])
        firmness = self.random.gamma((_FREEDOM + 1) / 2, 2 / (room + (self.values - centres) ** 2))
        absorbed = self.own_slopes / (count + self.crowd["bias_spread"] ** -2)
        precision = self.slope_products - absorbed @ self.own_slopes.T + np.diag(firmness)
        covariance = np.linalg.inv(precision)
        mean = covariance @ (self.slopes @ leaning - absorbed @ total + firmness * centres)
        self.values = mean + np.linalg.cholesky(covariance) @ self.random.standard_normal(len(mean))
        # A step's effect grows faster than its logarithm, so no slope can rule out far longer ones.
        is_step = [key == "feedback_step" for key in self.keys]
        self.values = np.where(is_step, np.minimum(self.values, self.origin + 1), self.values)
        # The slopes hold only nearby, so the next expansion goes part of the way.
        ahead = self._unscaled(np.clip(mean, self.origin - 1, self.origin + 1))
        self.likeliest = np.array([PRIORS[key].scaled(value) for key, value in ahead.items()])

        total -= self.values @ self.own_slopes
        self._move(
            ("bias_spread",), lambda crowd: _log_evidence(count, total, 0.0, crowd["bias_spread"])
        )
        mean, deviation = _updated(count, total, 0.0, self.crowd["bias_spread"])
        self.lean = mean + deviation * self.random.standard_normal(len(mean))

    def _draw_gap(self, evidence: np.ndarray) -> None:
        """Move the classes apart or together, and leave the evidence within each as it is.

        That trades everyone's sensitivity against the difficulty. The other steps do so only
        slowly where tasks differ more than the classes do.
        """
        task, own = self.pilot.task, self.sensitivity[self.pilot.worker]
        centre = np.where(self.misleads == self.positive, -0.5, 0.5)
        scaled = own * (centre[task] - self.pull)
        rest = evidence - own * (self.signal - centre)[task]
        precision = scaled @ scaled
        if precision < 1:
            return
        factor = (scaled @ rest + math.sqrt(precision) * self.random.standard_normal()) / precision
        if factor <= 0:
            return
        powers = {"sensitivity": 1, "sensitivity_spread": 1, "difficulty": -1}
        moved = {key: self.crowd[key] * factor**power for key, power in powers.items()}
        gain = sum(
            PRIORS[key].log_density(new) - PRIORS[key].log_density(self.crowd[key])
            for key, new in moved.items()
        )
        allowed = all(
            key in self.free and PRIORS[key].low < new < PRIORS[key].high
            for key, new in moved.items()
        )
        if allowed and gain > -self.random.exponential():
            self.crowd |= moved
            self.sensitivity = self.sensitivity * factor
            self.signal = centre + (self.signal - centre) / factor

    def _move(self, keys: tuple[str, ...], fit: Callable[[Values], np.ndarray]) -> None:
        """A Metropolis step for each free key; heavy-tailed steps suit any amount of data."""
        here = fit(self.crowd)
        units, best = len(here), here.sum()
        for key in keys:
            if key not in self.free:
                continue
            prior, old = PRIORS[key], self.crowd[key]
            step = min(max(2 * self.random.standard_t(2) / math.sqrt(units), -3), 3)
            new = old * math.exp(step) if prior.of_logarithm else old + step
            if not prior.low < new < prior.high:
                continue
            there = fit(self.crowd | {key: new}).sum()
            gain = there - best + prior.log_density(new) - prior.log_density(old)
            if gain > -self.random.exponential():
                self.crowd[key], best = new, there

    def _above_zero(self, mean: np.ndarray) -> np.ndarray:
        """Normal draws of unit variance, given that they are positive."""
        luck = 1 - self.random.random(len(mean))
        mean = np.maximum(mean, -30)  # further out, `ndtr` rounds to zero
        return mean - ndtri(luck * ndtr(mean))


def _updated(
    precision: np.ndarray, total: np.ndarray, mean: np.ndarray | float, spread: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """A slope's posterior mean and deviation, from its sums of x*x and x*y and a normal prior."""
    variance = 1 / (precision + spread**-2)
    return (total + mean / spread**2) * variance, np.sqrt(variance)


def _log_evidence(
    precision: np.ndarray, total: np.ndarray, mean: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    """How much likelier the data are with that slope, integrated out, than with a slope of zero."""
    widening = 1 + precision * spread**2
    fit = ((total * spread) ** 2 + 2 * total * mean - precision * mean**2) / widening
    return (fit - np.log(widening)) / 2
