"""Everything that a run measures on one contest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelsim.analysis.drift import criterion_by_trial
from labelsim.engine.breakdowns import by_stretch, labels_by_part, people_by_part
from labelsim.engine.networks import train_models
from labelsim.engine.records import Record
from labelsim.engine.scoring import (
    Labelling,
    ScoredContest,
    Scores,
    applicable_methods,
    calibration_records,
)
from labelsim.notes import Note, by_kind
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.contest import Outcome


class Measured(NamedTuple):
    records: list[Record]
    notes: dict[str, str]
    """The first note of each kind."""
    cases: dict[str, int]
    """How many tasks stand behind each error rate."""


def measure(scenario: Scenario, replicate: int) -> Measured:
    contest = ScoredContest(scenario, replicate)
    outcome, records = contest.outcome, contest.learner_records
    if scenario.active is not None and contest.only_gold:
        notes = by_kind([*outcome.notes, Note("No query was answered: nothing to score.")])
        return Measured(records, notes, {})
    records += _drift(outcome.table)
    if "block" in outcome.table:
        records += _blocks(scenario, outcome, contest.draws)
        records += by_stretch(outcome.table)
    labelling, labels = contest.labelling, {}
    records += labelling.individuals()
    records += people_by_part(outcome.table, outcome.tasks, scenario.threshold)
    for method in contest.methods:
        probability = contest.probabilities(method)
        labels[method] = probability[0]
        scores, curves = _scores_and_curves(labelling, method, probability)
        records += curves
        records += labels_by_part(labelling, method, probability)
        scores |= {
            "judgments_per_task": labelling.judgments_per_task(labelling.crowds),
            "spend": contest.spend,
            "cost": contest.cost(scores),
            "hours": outcome.hours,
        }
        if scenario.review is not None:
            scores["reviews"] = contest.reviews
        records += (Record("crowd", method, metric, value) for metric, value in scores.items())
    records += _refits(labelling, contest.table)
    if scenario.model is not None and len(labelling.answered):
        records += train_models(scenario, outcome.tasks, labels, labelling.scored, contest.draws)
    notes = by_kind([*outcome.notes, *labelling.notes, *_shortfalls(labelling, outcome)])
    positives = int(labelling.truth.sum())
    cases = {"miss_rate": positives, "false_alarm_rate": len(labelling.truth) - positives}
    return Measured(records, notes, cases)


def _scores_and_curves(
    labelling: Labelling, method: str, probability: np.ndarray
) -> tuple[Scores, list[Record]]:
    """The full crowd's scores. The curves are its calibration, and the scores by crowd size."""
    truth = np.tile(labelling.truth, len(probability))
    curves = list(
        calibration_records("crowd", method, probability[:, labelling.scored].ravel(), truth)
    )
    by_size = labelling.by_size(method) | {labelling.scenario.labels.votes: probability}
    scores = labelling.scores_of_each(list(by_size.values()))
    if labelling.by_count:
        for size, scored in zip(by_size, scores, strict=True):
            curves += (Record("crowd", method, *entry, "sizes", size) for entry in scored.items())
    return scores[-1], curves


def _drift(table: pd.DataFrame) -> Iterator[Record]:
    columns = (table[name].to_numpy() for name in ("trial", "label", "truth"))
    for trial, criterion in criterion_by_trial(*columns).items():
        yield Record("individual", "mean", "criterion", criterion, "drift", trial)


def _blocks(scenario: Scenario, outcome: Outcome, draws: Draws) -> Iterator[Record]:
    """Each kind of block by itself, from a person's first answer to a task in that kind."""
    for block, rows in outcome.table.groupby("block", observed=True):
        if rows["gold"].all():
            continue
        first = rows.drop_duplicates(["task", "worker"])
        labelling = Labelling(scenario, first, outcome.tasks, draws, answered_only=True)
        records = list(labelling.individuals())
        for method in applicable_methods(scenario):
            probability = labelling.probabilities(method, labelling.crowds)
            scores, curves = _scores_and_curves(labelling, method, probability)
            records += [*(Record("crowd", method, *entry) for entry in scores.items()), *curves]
        for record in records:
            yield record._replace(curve=record.curve or "blocks", block=str(block))


def _refits(labelling: Labelling, table: pd.DataFrame) -> Iterator[Record]:
    """Scores when the methods know only the gold answered so far, doubling up to all of it."""
    scenario, answers = labelling.scenario, labelling.answers
    if not scenario.labels.refits:
        return
    gold = np.flatnonzero(answers.on_gold)
    gold = gold[table["time"].to_numpy()[labelling.log.table_rows[gold]].argsort(kind="stable")]
    for step in range(1, scenario.labels.refits + 1):
        known = len(gold) >> (scenario.labels.refits - step)
        kept = ~answers.on_gold
        kept[gold[:known]] = True
        so_far = answers.only(kept)
        crowds = labelling.crowds_of(so_far)
        for method in applicable_methods(scenario):
            scores = labelling.scores(labelling.probabilities(method, crowds, so_far))
            for metric, value in (scores | {"gold_answers": float(known)}).items():
                yield Record("crowd", method, metric, value, "refits", step)


def _shortfalls(labelling: Labelling, outcome: Outcome) -> Iterator[Note]:
    scenario, answered = labelling.scenario, len(labelling.answered)
    if unanswered := len(labelling.scored) - answered:
        fate = "are scored as labelled negative"
        if scenario.assistant is not None:
            fate = "pooled labels them by the model's score; other methods say negative"
        yield Note(f"{{}} production tasks got no answer, and {fate}.", unanswered)
    votes = labelling.crowds.votes[: len(labelling.listed)]
    short = np.count_nonzero((votes > 0) & (votes < scenario.labels.votes))
    if short and labelling.by_count:
        yield Note("{} production tasks got fewer than {} answers.", short, scenario.labels.votes)
    if left_out := outcome.collected - len(outcome.table):
        yield Note(
            "{} paid answers were left out, because their authors were removed or gave fewer than "
            "{} trials (contest.min_trials).",
            left_out,
            scenario.contest.min_trials,
        )
