"""The labelling operation behind a log: its tasks, gold, votes and workload."""

from typing import Any

import numpy as np
import pandas as pd

from labelsim.crowd.answers import UNKNOWN, IndexedLog
from labelsim.scenarios.schema import MAX_PEOPLE, MAX_TASKS, MAX_VOTES
from labelsim.workflows.fit.assistant import assistant
from labelsim.workflows.fit.pace import pace
from labelsim.workflows.fit.pilot import Pilot

GROUP, CARELESS = "crowd.people", "crowd.careless"
FEWEST_PEOPLE = 30
MOST_GOLD_SHARE = 0.9
MOST_WORKLOADS = 30
"""A larger crowd's are given as the means of so many equal parts of it."""


def production_tasks(log: IndexedLog) -> np.ndarray:
    """Per task: whether its label is wanted. If nearly all are gold, all stand for the stream."""
    plain = log.answers.gold_truth == UNKNOWN
    return plain | (log.answers.on_gold.mean() > MOST_GOLD_SHARE)


def prevalence(log: IndexedLog, among_unknown: pd.Series) -> pd.Series:
    truth = log.truth[production_tasks(log)]
    return np.mean(truth == 1) + np.mean(truth == UNKNOWN) * among_unknown


def usual_votes(log: IndexedLog) -> int:
    """Of the answered tasks: a model may have scored many more."""
    votes = log.answers.votes
    answered = votes[production_tasks(log) & (votes > 0)]
    return min(round((answered if len(answered) else votes[votes > 0]).mean()), MAX_VOTES)


def people_needed(log: IndexedLog) -> int:
    return min(max(log.answers.workers, FEWEST_PEOPLE, usual_votes(log) * 3 // 2), MAX_PEOPLE)


def operation(pilot: Pilot, guessers: int) -> tuple[dict[str, Any], list[str]]:
    """Dotted keys, and notes on where the twin departs from the log."""
    answers, production = pilot.log.answers, production_tasks(pilot.log)
    people = people_needed(pilot.log)
    gold, notes = _gold(pilot, production)
    if people > answers.workers:
        notes.append(
            f"The twin has {people} people, where the log has {answers.workers}, "
            "so that a plan can ask for more answers per task."
        )
    recalibrated = (
        ["worker-llo", "worker-crowd-llo"] if answers.slider and gold["gold.share"] else []
    )
    habits = _workload(np.bincount(answers.worker)) | pace(pilot.table, pilot.order)
    groups: dict[str, dict[str, Any]] = {GROUP: {"count": people - guessers}}
    if guessers:
        groups[CARELESS] = {"model": "guesser", "count": guessers}
        notes.append(
            f"About {guessers / people:.0%} of the answers came from careless workers, "
            f"who are guessers in the twin ({CARELESS})."
        )
    model, departures = assistant(pilot)
    return {
        # Few tasks and few people make contests differ widely, and also make them quick.
        "replicates": int(np.clip(round(750_000 / len(answers.task), -1), 20, 500)),
        "tasks.count": min(int(production.sum()), MAX_TASKS),
        **gold,
        **_known(pilot.log),
        "contest.response": "probability" if answers.slider else "binary",
        "contest.routing": "fixed",
        "contest.min_trials": 0,
        "contest.prizes": [],
        "contest.practice": 0,
        "contest.miss_weight": float(np.exp(np.median(pilot.pay))),
        # All come early and give their share in one sitting; they return if work is left.
        "contest.hours": 1.0,
        **{
            f"{name}.{key}": value
            for name in groups
            for key, value in (groups[name] | habits).items()
        },
        "labels.votes": usual_votes(pilot.log),
        "labels.methods": ["mean", *recalibrated, "pooled"],
        **model,
    }, notes + departures


def _known(log: IndexedLog) -> dict[str, Any]:
    """The answered tasks of known truth, which a later job can take over as gold."""
    answers = log.answers
    if not (known := answers.gold & (answers.votes > 0)).any():
        return {}
    return {
        "pilot.count": min(int(known.sum()), MAX_TASKS),
        "pilot.prevalence": float(log.truth[known].mean()),
        "pilot.votes": min(round(answers.votes[known].mean()), MAX_VOTES),
    }


def _gold(pilot: Pilot, production: np.ndarray) -> tuple[dict[str, Any], list[str]]:
    log, notes = pilot.log, []
    gold, on_gold = ~production, ~production[log.answers.task]
    share, taught = float(on_gold.mean()), pilot.shown[on_gold].any()
    on_production = pilot.shown[~on_gold].mean()
    feedback = {"tasks.feedback": bool(on_production > 0.5)}
    always = np.bincount(log.answers.task, ~pilot.shown, len(gold)) == 0
    teaching = always[log.answers.task] & ~on_gold
    if 0 < on_production <= 0.5 and teaching.sum() > 0.9 * pilot.shown[~on_gold].sum():
        gold, taught = gold | (always & (log.answers.votes > 0)), True
        share += float(teaching.mean())
        notes.append("The production tasks that gave feedback are gold in the twin.")
    elif 0.1 < on_production < 0.9:
        notes.append(
            f"{on_production:.0%} of production answers had feedback in the log; in the twin "
            f"{'all have' if on_production > 0.5 else 'none has'} (tasks.feedback)."
        )
    if not gold.any():
        return {"gold.share": 0.0, "gold.feedback": False, **feedback}, notes
    if taught and pilot.shown[on_gold].sum() < 0.9 * on_gold.sum():
        notes.append("Only some gold answers had feedback in the log; in the twin all have.")
    return {
        "gold.count": min(int(gold.sum()), MAX_TASKS),
        "gold.prevalence": float(log.truth[gold].mean()),
        "gold.share": share,
        "gold.feedback": bool(taught),
        **feedback,
    }, notes


def _workload(answers: np.ndarray) -> dict[str, Any]:
    """The log's own workloads. A larger job takes more people, as it would on a platform."""
    most = min(int(answers.max()), MAX_TASKS)
    parts = min(len(answers), MOST_WORKLOADS)
    means = np.sort(answers).repeat(parts).reshape(parts, -1).mean(axis=1).clip(max=most).round(1)
    return {
        "trials": min(float(answers.mean()), most),
        "trials_spread": round(min(float(np.log(means).std()), 3.0), 3),
        "workloads": means.tolist(),
        "sitting": float(most),
        "max_answers": most,
        "replaced": True,
    }
