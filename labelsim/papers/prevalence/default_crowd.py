"""Fitting the default crowd, and Study 1's students, to the claims that may be fitted.

Those claims give few numbers, so most parameters are held, and the rest are tied loosely to their
starting values. The fit uses a seed that the scorecard does not.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import tomli_w
from scipy.optimize import least_squares

from labelsim.engine.runner import open_runner
from labelsim.papers.prevalence.blast import blast_presets
from labelsim.papers.prevalence.claims import LAB_MISS, PUBLISHED, SLIDER_GAP
from labelsim.papers.prevalence.studies import (
    BC,
    EB,
    FALSE_ALARM,
    MISS,
    Condition,
    Studies,
    conditions,
)
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import changed

Parameters = dict[str, float]

FIT_SEED = 20_001
START = {"sensitivity": 1.7, "yes_boost": 1.6}
# The fittable claims say almost nothing about these; see docs/background/annotators.md.
HELD = {
    "sensitivity_spread": 1.6,
    "bias_spread": 0.17,
    "difficulty": 0.225,
    "difficulty_contrast": 0.0,
    "misleading": 0.0,
    "bias": 0.0,
    "feedback_step": 0.125,
    "feedback_novelty": 4.2,
    "feedback_fade": 0.003,
    "gold_memory": 0.5,
    "suggestion_weight": 0.3,
    "prevalence_weight": 0.4,
    "learning_rate": 0.0,
    "told_weight": 1.0,
    "payoff_weight": 0.6,
    "evidence_pull": 0.2,
    "evidence_rate": 0.02,
    "slider_gain": 4.5,
    "slider_gain_spread": 0.4,
    "fatigue": 0.0,
    "recovery_hours": 0.25,
}
STUDENTS_START = {"told_weight": 1.1}

# A miss of this size costs as much as moving one parameter by _LOOSENESS of its starting value.
_PRECISION, _LOOSENESS = 0.01, 0.25


def presets_text(data: Path | None) -> str:
    """The text of `scenarios/presets.toml`; without `data`, its first two tables."""
    from_people = blast_presets(data) if data else {}
    field = fit_field_crowd()
    presets = {"field": field, "students": fit_students(field), **from_people}
    return "# Written by `labelsim fit-presets`.\n\n" + tomli_w.dumps(presets)


def fit_field_crowd(replicates: int = 200) -> Parameters:
    """To P6, P7, P9 and P10."""
    fitted_rates = [
        key for key in PUBLISHED if key[1] == "individual" or key == (BC, "crowd", MISS)
    ]

    def errors(studies: Studies) -> list[float]:
        def mean(variant: str, stage: str, metric: str) -> float:
            return float(studies.field(variant, 0.2, stage, metric).mean())

        gap = mean(BC, "crowd", MISS) - mean(EB, "crowd", MISS)
        # P10 is a bound, so it outweighs the rest, and is cleared by enough for other seeds too.
        shortfall = 10 * min(gap - SLIDER_GAP - _PRECISION / 2, 0)
        gaps = (_outside(mean(*key), *PUBLISHED[key]) for key in fitted_rates)
        return [*gaps, shortfall]

    arms = _quick([("binary", 0.2), ("probability", 0.2)], replicates)
    return _fit(arms, START, lambda tried: tried | HELD, errors) | HELD


def fit_students(field: Parameters, replicates: int = 400) -> Parameters:
    """To P3's one number. The students are the field crowd but for how they heed what is said."""

    def errors(studies: Studies) -> list[float]:
        # The model treats the classes alike, so both groups measure the same rate.
        misses = studies.lab("study1b", "10%", "individual", MISS).mean()
        false_alarms = studies.lab("study1b", "90%", "individual", FALSE_ALARM).mean()
        return [misses - LAB_MISS, false_alarms - LAB_MISS]

    arms = _quick(["study1b"], replicates)
    return _fit(arms, STUDENTS_START, lambda tried: field | tried, errors)


def _outside(rate: float, low: float, high: float) -> float:
    """How far a rate is from a published range, in proportion to a rate's sampling error there."""
    nearest = min(max(rate, low), high)
    return (rate - nearest) / (2 * math.sqrt(nearest * (1 - nearest)))


def _quick(names: Sequence[Condition], replicates: int) -> dict[Condition, Scenario]:
    light = {"labels.resamples": 2, "labels.sizes": [], "seed": FIT_SEED, "replicates": replicates}
    every = conditions(light)
    return {name: every[name] for name in names}


def with_crowd(scenario: Scenario, parameters: Mapping[str, float]) -> Scenario:
    keys = {
        f"crowd.{group}.{key}": value
        for group in scenario.crowd
        for key, value in parameters.items()
    }
    return changed(scenario, keys)


def _fit(
    arms: Mapping[Condition, Scenario],
    start: Parameters,
    complete: Callable[[Parameters], Parameters],
    errors: Callable[[Studies], list[float]],
) -> Parameters:
    def parameters(ratios: np.ndarray) -> Parameters:
        return {key: float(start[key] * ratio) for key, ratio in zip(start, ratios, strict=True)}

    def residuals(ratios: np.ndarray) -> np.ndarray:
        tried = complete(parameters(ratios))
        with open_runner(jobs=1) as runner:
            studies = Studies({name: with_crowd(arm, tried) for name, arm in arms.items()}, runner)
        return np.concatenate([np.divide(errors(studies), _PRECISION), np.log(ratios) / _LOOSENESS])

    # Every evaluation meets the same people and noise, so wide finite differences are smooth.
    # The starts are near enough for one step.
    best = least_squares(
        residuals, np.ones(len(start)), bounds=(0.2, 5), diff_step=0.05, max_nfev=2
    )
    return {key: round(value, 3) for key, value in parameters(best.x).items()}
