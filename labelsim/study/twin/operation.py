"""The labelling operation behind a log: its tasks, gold, votes and workload."""

import math
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.answers import UNKNOWN, IndexedLog
from labelsim.scenarios.schema import MAX_PEOPLE, MAX_TASKS, MAX_VOTES
from labelsim.study.twin.pilot import Pilot

GROUP = "crowd.people"
FEWEST_PEOPLE = 30
MOST_GOLD_SHARE = 0.9


def production_tasks(log: IndexedLog) -> np.ndarray:
    """Per task: whether its label is wanted. If all are gold, they stand for the stream."""
    plain = log.answers.gold_truth == UNKNOWN
    return plain if plain.any() else ~plain


def prevalence(log: IndexedLog, among_unknown: pd.Series) -> pd.Series:
    truth = log.truth[production_tasks(log)]
    return np.mean(truth == 1) + np.mean(truth == UNKNOWN) * among_unknown


def operation(pilot: Pilot) -> tuple[dict[str, Any], list[str]]:
    """Dotted keys, and notes on where the twin departs from the log."""
    answers, production = pilot.log.answers, production_tasks(pilot.log)
    tasks = int(production.sum())
    votes = min(round(np.diff(answers.starts)[production].mean()), MAX_VOTES)
    people = min(max(answers.workers, FEWEST_PEOPLE, 2 * votes), MAX_PEOPLE)
    gold, notes = _gold(pilot, production)
    if people > answers.workers:
        notes.append(
            f"The twin has {people} people, where the log has {answers.workers}, "
            "so that labels.votes can be raised."
        )
    recalibrated = (
        ["worker-llo", "worker-crowd-llo"] if answers.slider and gold["gold.share"] else []
    )
    workload = np.bincount(answers.worker)
    return {
        # Few tasks and few people make contests differ widely, and also make them quick.
        "replicates": int(np.clip(round(750_000 / len(answers.task), -1), 20, 500)),
        "tasks.count": min(tasks, MAX_TASKS),
        **gold,
        "contest.response": "probability" if answers.slider else "binary",
        "contest.routing": "fixed",
        "contest.min_trials": 0,
        "contest.prizes": [],
        "contest.practice": 0,
        # All come early and give their share in one sitting; they return if work is left.
        "contest.hours": 1.0,
        f"{GROUP}.sitting": float(min(workload.max(), MAX_TASKS)),
        f"{GROUP}.count": people,
        f"{GROUP}.trials": float(min(workload.mean(), MAX_TASKS)),
        f"{GROUP}.trials_spread": min(math.log1p(workload.var() / workload.mean() ** 2) ** 0.5, 3),
        **_pace(pilot.table),
        "labels.votes": votes,
        "labels.methods": ["mean", *recalibrated, "pooled"],
    }, notes


def _gold(pilot: Pilot, production: np.ndarray) -> tuple[dict[str, Any], list[str]]:
    log, notes = pilot.log, []
    gold, on_gold = ~production, ~production[log.answers.task]
    share, taught = float(on_gold.mean()), pilot.shown.any()
    if (pilot.shown & ~on_gold).any():
        # Half is enough for people to settle where the log's did, and only doubles the answers.
        share = max(share, min(float(pilot.shown.mean()), 0.5))
        gold = gold | (np.bincount(log.answers.task, pilot.shown) > 0)
        notes.append(
            "The log gives feedback on production tasks. The simulator gives it on gold only, "
            f"so in the twin {share:.0%} of trials are gold like those tasks."
        )
    if not gold.any():
        return {"gold.share": 0.0, "gold.feedback": False}, notes
    if taught and pilot.shown[on_gold].sum() < 0.9 * on_gold.sum():
        notes.append("Only some gold answers had feedback in the log; in the twin all have.")
    return {
        "gold.count": min(int(gold.sum()), MAX_TASKS),
        "gold.prevalence": float(log.truth[gold].mean()),
        "gold.share": min(share, MOST_GOLD_SHARE),
        "gold.feedback": bool(taught),
    }, notes


def _pace(table: pd.DataFrame) -> dict[str, float]:
    if "duration" not in table or not (timed := table["duration"] > 0).any():
        return {}
    seconds = np.log(table["duration"][timed].astype(float))
    pace = {f"{GROUP}.seconds": min(math.exp(seconds.median()), 1e6)}
    own = seconds.groupby(table["worker"][timed], observed=True).agg(["median", "size"])
    own = own["median"][own["size"] >= 3]
    if len(own) >= 4:
        pace[f"{GROUP}.seconds_spread"] = min(float(own.std()), 3)
    return pace
