"""The annotators' settings: which a log can determine, and plausible values of those."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.estimates import draw_positives
from labelsim.workflows.fit import matching, sliders
from labelsim.workflows.fit.pilot import Pilot
from labelsim.workflows.fit.posterior import HELD, PRIORS, Chain, Draw

DRAWS, PAIRS = 100, 25
_WARM_UP = 150
_SPREADS = ("sensitivity_spread", "bias_spread")
# Sensitivities cut off at zero describe fewer careless answers than this as well as guessers do.
_MOST_CARELESS = 0.45
# Unless the others see this well, the careless are only the lower half of a weak crowd.
_CLEARLY_ABLE = 1.3
_LOGARITHMIC = [key for key, prior in PRIORS.items() if prior.of_logarithm] + ["slider_gain"]
_LIMITS = {
    **{key: (prior.low, prior.high) for key, prior in PRIORS.items()},
    **sliders.LIMITS,
    **dict.fromkeys(["prevalence", "yes_rate"], (0.0, 1.0)),
}


@dataclass(frozen=True)
class FittedCrowd:
    plausible: pd.DataFrame
    """A column per fitted key, and `prevalence` among the tasks without a truth. The first row is
    the estimate. Pairs on either side of it follow, so that a few replicates are balanced too."""
    guessers: int
    """How many of the twin's people guess. If any do, `plausible` has their `yes_rate`."""
    lacking: dict[str, str]
    """For each key that stays at its default, what the log lacks."""

    @property
    def intervals(self) -> pd.DataFrame:
        """The same columns, and the rows `estimate`, `low` and `high` (95%)."""
        scaled = _scaled(self.plausible)
        steps = {"estimate": 0, "low": -1.96, "high": 1.96}
        rows = {name: scaled.loc[0] + step * scaled.std() for name, step in steps.items()}
        return _unscaled(pd.DataFrame(rows).T)


def fit_crowd(pilot: Pilot, people: int) -> FittedCrowd:
    lacking = _lacking(pilot)
    draws = _sample(pilot, lacking)
    # How well a log shows fading depends on its gaps between feedback, so counts cannot tell.
    if "feedback_fade" not in lacking and _in_doubt("feedback_fade", draws):
        lacking["feedback_fade"] = "too little sign of how fast feedback fades"

    careless = matching.careless_share(pilot, draws)
    apart = careless > _MOST_CARELESS and not lacking.keys() & _SPREADS
    apart = apart and matching.sensitivity_of_the_rest(pilot, draws) > _CLEARLY_ABLE
    guessers = min(round(people * careless), people - 1) if apart else 0
    settings = matching.weighted_by_answers(pilot, draws, apart)
    if pilot.history.taught and "bias" not in lacking:
        settings["bias"] += matching.bias_before_feedback(pilot, draws) - settings["bias"].mean()
    if "slider_gain" not in lacking:
        settings = settings.join(sliders.slider_settings(pilot, draws))
    settings["prevalence"] = _prevalences(pilot)
    held = {key: HELD[key] for key in settings if key in lacking}
    free = [key for key in settings if key not in held]
    settings = _paired(settings.assign(**held))
    settings = matching.matched(pilot, draws, settings, guessers / people, free)
    return FittedCrowd(settings[free], guessers, lacking)


def _prevalences(pilot: Pilot) -> np.ndarray:
    """Draws of the share of positives among the log's tasks without a truth."""
    if pilot.model is None:
        return np.zeros(DRAWS)
    unknown = pilot.log.truth == UNKNOWN
    positives = draw_positives(pilot.model, unknown)
    return pilot.draws.stream("prevalence").permutation(positives)[:DRAWS] / unknown.sum()


def _sample(pilot: Pilot, lacking: dict[str, str]) -> list[Draw]:
    apart = min(max(60_000 // len(pilot.rows), 4), 15)
    return list(Chain(pilot, PRIORS.keys() - lacking).run(_WARM_UP, DRAWS, apart))


def _in_doubt(key: str, draws: list[Draw]) -> bool:
    """Whether the prior was hardly narrowed, and hardly moved."""
    prior = PRIORS[key]
    gaps = np.array([prior.scaled(draw.crowd[key]) for draw in draws]) - prior.scaled(prior.centre)
    return bool(gaps.std() > 0.65 * prior.width and abs(gaps.mean()) < 2 * gaps.std())


def _lacking(pilot: Pilot) -> dict[str, str]:
    known, compared = pilot.truth != UNKNOWN, pilot.votes > 1
    checked = (known | compared)[pilot.task]
    of_class = np.bincount(pilot.seems_positive[pilot.task][checked], minlength=2)
    regulars = np.count_nonzero(np.bincount(pilot.worker[checked]) >= 3)
    slider, learning = list(sliders.LIMITS), ["feedback_step", "feedback_fade"]
    shared = ["difficulty", "difficulty_contrast", "misleading"]
    scored, suggested = np.abs(pilot.misled).sum(axis=0) > 0, pilot.suggestion[pilot.rows] != 0
    judged = np.bincount(pilot.seems_positive[scored & (known | compared)], minlength=2)
    # The first need that is not met gives the reason.
    needs = [
        (slider, pilot.log.answers.slider, "no slider answers"),
        (learning, pilot.shown.any(), "no feedback"),
        (learning, pilot.order is not None, "no `trial` or `time` column"),
        (
            [*PRIORS, *slider],
            checked.sum() >= 30,
            "fewer than 30 answers on tasks with a truth or a second answer",
        ),
        (["bias", "bias_spread"], of_class.min() >= 10, "fewer than 10 answers on one class"),
        (
            [*_SPREADS, "slider_gain_spread"],
            regulars >= 4,
            "fewer than 4 workers with 3 or more answers that can be checked",
        ),
        (["overlap"], judged.min() >= 10, "too few scores"),
        (
            ["suggestion_weight"],
            np.bincount(suggested[checked & scored[pilot.task]], minlength=2).min() >= 30,
            "fewer than 30 answers with a suggestion `shown`, or without",
        ),
        (
            ["misleading"],
            (known & compared).sum() >= 20,
            "fewer than 20 tasks with a truth and a second answer",
        ),
        (["payoff_weight"], np.ptp(pilot.pay[pilot.rows]) > 0, "no `miss_weight` that varies"),
        (shared, (compared | scored).sum() >= 20, "fewer than 20 tasks with a second answer"),
        (
            ["difficulty_contrast"],
            np.bincount(pilot.truth[known & compared], minlength=2).min() >= 10,
            "fewer than 10 tasks of each class with a truth and a second answer",
        ),
        (learning, pilot.shown.sum() >= 30, "fewer than 30 answers with feedback"),
        (["feedback_fade"], (~pilot.shown).sum() >= 30, "fewer than 30 answers without feedback"),
        (
            slider,
            np.bincount(pilot.yes, minlength=2).min() >= 10,
            "fewer than 10 answers on one side of the slider",
        ),
        (
            ["evidence_pull", "evidence_rate", "prevalence_weight", "told_weight"],
            False,
            "takes an experiment that changes or announces the prevalence",
        ),
    ]
    lacking: dict[str, str] = {}
    for keys, met, reason in needs:
        if not met:
            lacking |= {key: reason for key in keys if key not in lacking}
    return lacking


def _paired(settings: pd.DataFrame) -> pd.DataFrame:
    """The centre of the draws, then some of them each with its mirror image, as spread as all."""
    scaled = _scaled(settings)
    gaps = (scaled - scaled.mean()).to_numpy()
    some = gaps[:: DRAWS // PAIRS]
    some = some * gaps.std(axis=0) / np.maximum(np.sqrt((some**2).mean(axis=0)), 1e-12)
    mirrored = np.stack([some, -some], axis=1).reshape(-1, some.shape[1])
    rows = pd.DataFrame([0 * some[0], *mirrored], columns=settings.columns)
    return _unscaled(scaled.mean() + rows)


def _scaled(settings: pd.DataFrame) -> pd.DataFrame:
    """On the scale where each setting's draws are nearest to normal."""
    return settings.assign(**np.log(settings.filter(_LOGARITHMIC).clip(lower=1e-5)))


def _unscaled(scaled: pd.DataFrame) -> pd.DataFrame:
    rows = scaled.assign(**np.exp(scaled.filter(_LOGARITHMIC)))
    limits = pd.DataFrame(_LIMITS)[rows.columns]
    return rows.clip(limits.loc[0], limits.loc[1], axis=1)
