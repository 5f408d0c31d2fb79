"""From the fitted workers and tasks to settings under which the simulator errs as they do.

The simulator draws normal people whose quality is unrelated to their workload. In a real log the
prolific weigh most, and nothing is quite normal. So each worker is weighted by their answers, and
the settings are then moved until one answer, and a majority of nine, err as in the fitted crowd,
and until people agree with a model's label, seen or unseen, as often as in the log.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import least_squares, minimize
from scipy.special import bdtrc, ndtr, ndtri

from labelsim.workflows.fit.criteria import expected_criteria
from labelsim.workflows.fit.pilot import Pilot
from labelsim.workflows.fit.posterior import PRIORS, Draw

PANEL = 9
CARELESS = 0.5
"""The sensitivity below which someone is right at most 60% of the time."""
MOVED = (
    *("sensitivity", "sensitivity_spread", "bias", "difficulty", "difficulty_contrast"),
    *("overlap", "suggestion_weight"),
)
# A rate that is off by this much costs as much as moving a setting by its standard error: one
# answer's, then a panel's. Holding both tightly would bend the difficulty to make up the rest.
_TOLERANCE = np.array([[0.01], [0.002]])
_PANELS_PER_DRAW = 800
_SENSITIVITIES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 10, 20])
_NODES = np.linspace(-4, 4, 33)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def careless_share(pilot: Pilot, draws: Sequence[Draw]) -> float:
    """Of answers."""
    careless = np.array([draw.sensitivity < CARELESS for draw in draws])
    return float(np.average(careless.mean(axis=0), weights=pilot.workload))


def sensitivity_of_the_rest(pilot: Pilot, draws: Sequence[Draw]) -> float:
    """The mean d' over the answers that were not careless, on tasks as varied as the log's.

    Where tasks differ much more than the classes do, the model's sensitivity is far above that.
    """
    sensitivity = np.array([draw.sensitivity for draw in draws])
    difficulty = np.array([[draw.crowd["difficulty"]] for draw in draws])
    shown = sensitivity / np.hypot(1, sensitivity * difficulty)
    weight = (sensitivity >= CARELESS) * pilot.workload
    return float((shown * weight).sum() / max(weight.sum(), 1))


def weighted_by_answers(pilot: Pilot, draws: Sequence[Draw], guessers: bool) -> pd.DataFrame:
    """Each draw's settings, for the author of a random answer rather than for a random worker.

    With `guessers`, the careless are left out of those, and give a `yes_rate` instead.
    """
    settings, workers = pd.DataFrame([draw.crowd for draw in draws]), len(pilot.workload)
    if workers == 1:
        return settings
    careless = np.array([guessers & (draw.sensitivity < CARELESS) for draw in draws])
    if guessers:
        yeses = np.bincount(pilot.worker, pilot.yes)
        settings["yes_rate"] = (careless @ yeses + 1) / (careless @ pilot.workload + 2)
    weight = np.where(careless, 1e-3, pilot.workload)
    weight /= weight.sum(axis=1, keepdims=True)
    concentration = (weight**2).sum(axis=1)
    for trait in ("sensitivity", "bias"):
        own = np.array([getattr(draw, trait) for draw in draws])
        mean = np.vecdot(own, weight)
        variance = np.vecdot((own - mean[:, None]) ** 2, weight) / (1 - concentration)
        spread = f"{trait}_spread"
        settings[spread] *= np.sqrt((variance + 1e-9) / (own.var(axis=1, ddof=1) + 1e-9))
        # A few busy people say less about the people to come than their answers suggest.
        luck = pilot.draws.stream("weighting", trait).standard_normal(len(draws))
        doubt = (luck - luck.mean()) * np.sqrt(np.maximum(concentration - 1 / workers, 0))
        settings[trait] += mean - own.mean(axis=1) + doubt * settings[spread]
    return settings


def bias_before_feedback(pilot: Pilot, draws: Sequence[Draw]) -> float:
    """The bias at which people like the log's say yes as often as they did, trial by trial.

    Real people's leans change as they learn. The chain, which holds each constant, mistakes that
    for a larger change in everyone, so here nobody's own lean is used.
    """
    crowd = pd.DataFrame([draw.crowd for draw in draws]).median()
    sensitivity = np.mean([draw.sensitivity for draw in draws], axis=0)
    own, side = sensitivity[pilot.worker], 2.0 * pilot.seems_positive[pilot.task] - 1
    among_tasks = own * crowd["difficulty"] * (1 + side * crowd["difficulty_contrast"])
    # So few people may share a lean by chance, and feedback would not remove that one.
    by_chance = crowd["bias_spread"] * np.linalg.norm(pilot.workload / pilot.workload.sum())

    def surprise(values: np.ndarray) -> float:
        bias, chance = values
        mean, variance = expected_criteria(pilot.history, {**crowd, "bias": bias}, sensitivity)
        mean += chance * by_chance
        noise = np.sqrt(1 + variance + crowd["bias_spread"] ** 2 + among_tasks**2)
        plain, misled = (ndtr((looks * own / 2 - mean) / noise) for looks in (side, -side))
        yes = plain + crowd["misleading"] * (misled - plain)
        fit = np.log(np.where(pilot.yes, yes, 1 - yes).clip(1e-9)).sum()
        return float(chance**2 / 2 - fit - PRIORS["bias"].log_density(bias))

    limits = [(PRIORS["bias"].low, PRIORS["bias"].high), (None, None)]
    bias, chance = minimize(surprise, [crowd["bias"], 0], bounds=limits, options={"maxiter": 12}).x
    return bias + chance * by_chance


def fitted_rates(pilot: Pilot, draws: Sequence[Draw]) -> np.ndarray:
    """How often the log's own workers say yes to its own tasks: (one, panel) x (no, yes) class.

    They see no suggestion. A class that no task has is NaN.
    """
    random, lean = pilot.draws.stream("panels"), _unexplained_lean(pilot, draws)
    said, seen = np.zeros((2, 2)), np.zeros(2)
    for draw in draws:
        unprompted = draw.criterion + draw.crowd["suggestion_weight"] * pilot.suggestion[pilot.rows]
        # Evenly spaced answers, in a list that has each worker's together, are distinct people.
        by_worker = np.argsort(random.permutation(len(pilot.workload))[pilot.worker], kind="stable")
        for side in np.unique(draw.positive).astype(int):
            tasks = random.permutation(draw.signal[draw.positive == side])
            signal = np.resize(tasks, _PANELS_PER_DRAW)[:, None]
            places = (random.random(signal.shape) + np.arange(PANEL)) / PANEL
            panel = by_worker[(places * len(by_worker)).astype(int)]
            if len(pilot.workload) < PANEL:
                panel = random.choice(by_worker, panel.shape)
            evidence = draw.sensitivity[pilot.worker[panel]] * signal
            yes = ndtr(evidence - unprompted[panel] + lean[side])
            said[:, side] += yes.mean(), _majority(yes).mean()
            seen[side] += 1
    return said / np.where(seen, seen, np.nan)


def _unexplained_lean(pilot: Pilot, draws: Sequence[Draw]) -> np.ndarray:
    """Per class, the shift that gives the log's yes rate, which perverse workers can upset."""
    gap, slope = np.zeros(2), np.zeros(2)
    for draw in draws:
        side = draw.positive[pilot.task].astype(int)
        mean = draw.sensitivity[pilot.worker] * draw.signal[pilot.task] - draw.criterion
        gap += np.bincount(side, pilot.yes - ndtr(mean), 2)
        # The 2 keeps a class with a handful of errors from being matched exactly.
        slope += np.bincount(side, np.exp(-(mean**2) / 2) / np.sqrt(2 * np.pi), 2) + 2
    return gap / slope


def _majority(yes: np.ndarray) -> np.ndarray:
    """For each row of independent chances, the chance that most come true."""
    tally = np.zeros((PANEL + 1, len(yes)))
    tally[0] = 1
    for chance in yes.T:
        moved = tally * chance
        tally -= moved
        tally[1:] += moved[:-1]
    return tally[PANEL // 2 + 1 :].sum(axis=0)


def _criteria(pilot: Pilot, crowd: pd.Series) -> np.ndarray:
    """Over the log's trials: (mean beyond the bias, variance) x class x `_SENSITIVITIES`."""
    workers, positive = len(pilot.workload), pilot.seems_positive[pilot.task]
    classes = [own if own.any() else ~own for own in (~positive, positive)]
    unprompted, moments = {**crowd, "suggestion_weight": 0.0}, []
    for sensitivity in _SENSITIVITIES:
        mean, variance = expected_criteria(pilot.history, unprompted, np.full(workers, sensitivity))
        moments.append(
            [
                (mean[own].mean() - crowd["bias"], mean[own].var() + variance[own].mean())
                for own in classes
            ]
        )
    return np.transpose(moments)


def _by_task(
    settings: pd.DataFrame, guessing: float, criteria: np.ndarray, suggestion: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of settings x class x kinds of task: the chance of a yes, and the share of such tasks.

    The kinds are `_NODES` of difficulty, and then the same again for the tasks that mislead.
    """
    given = {key: settings[key].to_numpy()[:, None, None, None] for key in settings}
    side = np.array([-1.0, 1.0])[:, None, None]
    spread = given["difficulty"] * (1 + side * given["difficulty_contrast"])
    centres = np.repeat([0.5, -0.5], len(_NODES))[:, None]
    looks = side * (centres - spread * np.tile(_NODES, 2)[:, None])
    misleading = given["misleading"][..., 0]
    shares = np.concatenate([(1 - misleading) * _WEIGHTS, misleading * _WEIGHTS], axis=-1)
    sensitivity = np.maximum(given["sensitivity"] + given["sensitivity_spread"] * _NODES, 0)
    mean, variance = (
        np.concatenate([np.interp(sensitivity, _SENSITIVITIES, own) for own in moment], axis=1)
        for moment in criteria
    )
    criterion = given["bias"] + mean - suggestion * given["suggestion_weight"]
    noise = np.sqrt(1 + given["bias_spread"] ** 2 + variance)
    yes = np.minimum(ndtr((sensitivity * looks - criterion) / noise) @ _WEIGHTS, 1)
    if guessing:
        yes += guessing * (given["yes_rate"][..., 0] - yes)
    return yes, shares


def _advised_counts(pilot: Pilot, draws: Sequence[Draw]) -> np.ndarray:
    """(Answers, yeses) x (unseen, seen) x the model's (no, yes) x class, on tasks with a score."""
    positive = np.mean([draw.positive for draw in draws], axis=0)[pilot.task]
    advice, seen = pilot.advice[pilot.rows], pilot.suggestion[pilot.rows] != 0
    cell = 2 * seen + (advice > 0)
    counts = [
        np.bincount(cell, counted * of_class, 4)
        for counted in (advice != 0, (advice != 0) & pilot.yes)
        for of_class in (1 - positive, positive)
    ]
    return np.reshape(counts, (2, 2, 2, 2)).transpose(0, 2, 3, 1)


def _advised_rates(
    settings: pd.DataFrame, guessing: float, criteria: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """The simulator's yes rates in those cells, if its model says yes as often as the log's."""
    says_yes = (answers[:, 1].sum(axis=0) + 0.5) / (answers.sum(axis=(0, 1)) + 1)
    overlap = settings["overlap"].to_numpy()[:, None, None]
    misled = overlap * np.outer([-1, 1], np.tile(_NODES, 2))
    advised = ndtr((ndtri(says_yes)[:, None] - misled) / np.sqrt(1 - overlap**2))
    rates = np.zeros(answers.shape)
    for seen, label in np.ndindex(2, 2):
        yes, shares = _by_task(settings, guessing, criteria, seen * (2 * label - 1))
        weight = shares * (advised if label else 1 - advised)
        rates[seen, label] = (np.vecdot(yes, weight) / weight.sum(axis=-1)).mean(axis=0)
    return rates


def matched(
    pilot: Pilot,
    draws: Sequence[Draw],
    settings: pd.DataFrame,
    guessing: float,
    free: Sequence[str],
) -> pd.DataFrame:
    """Move the settings, in all rows alike, until the simulator has the fitted crowd's rates."""
    # Feedback would undo a move of the bias, which only the first trials tell.
    keys = [key for key in MOVED if key in free and not (key == "bias" and pilot.history.taught)]
    if not keys:
        return settings
    wanted, (answers, yeses) = fitted_rates(pilot, draws), _advised_counts(pilot, draws)
    criteria, error = _criteria(pilot, settings.loc[0]), settings[keys].std()

    def residuals(steps: np.ndarray) -> np.ndarray:
        moved = _shifted(settings, steps * error)
        yes, shares = _by_task(moved, guessing, criteria)
        rates = np.vecdot(np.array([yes, bdtrc(PANEL // 2, PANEL, yes)]), shares).mean(axis=1)
        gaps = [np.nan_to_num((rates - wanted) / _TOLERANCE).ravel(), steps]
        if "overlap" in keys:
            # In standard errors of a count, which are at most half the root of its answers.
            excess = answers * _advised_rates(moved[:1], guessing, criteria, answers) - yeses
            gaps.append((2 * excess / np.sqrt(answers + 1)).ravel())
        return np.concatenate(gaps)

    best = least_squares(residuals, np.zeros(len(keys)), ftol=1e-3, max_nfev=12)
    return _shifted(settings, best.x * error)


def _shifted(settings: pd.DataFrame, shift: pd.Series) -> pd.DataFrame:
    moved = {
        key: (settings[key] + step).clip(PRIORS[key].low, PRIORS[key].high)
        for key, step in shift.items()
    }
    return settings.assign(**moved)
