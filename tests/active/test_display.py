import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from labelsim.agents import ANNOTATORS
from labelsim.agents.heuristics import TakeTheBest
from labelsim.analysis.active.auto_display import AutoDisplay
from labelsim.analysis.active.class_posterior import ClassPosterior
from labelsim.analysis.active.decision_strategy import (
    cue_and_direction,
    likeliest_tree,
    median_distances,
    weighing_evidence,
)
from labelsim.analysis.active.display import mislabelling_probability, standing_masks
from labelsim.analysis.active.features import standardised
from labelsim.engine.active.learners import ask_oracle, oracle_scenario
from labelsim.engine.tasks.tables import table_tasks
from labelsim.scenarios.active import Display
from labelsim.scenarios.draws import Draws


def papers_rule(deviations, threshold, limit):
    candidates = []
    for i, j in combinations(range(len(deviations)), 2):
        near, far = sorted((i, j), key=deviations.__getitem__)
        chance = 0.5 - math.degrees(math.atan(deviations[near] / deviations[far])) / 90
        if chance > threshold:
            candidates.append((-chance, near))
    return set(list(dict.fromkeys(near for _, near in sorted(candidates)))[:limit])


def masks(attributes, **settings):
    attributes = np.array(attributes, float)
    tickets = np.random.default_rng(0).random(attributes.shape)
    return standing_masks(attributes, Display(**settings), tickets)


def learn(hide, flip=False, seed=1, **settings):
    keys = {"tasks.table": "synthetic", "crowd.oracle.model": "take-the-best", "display.hide": hide}
    scenario = oracle_scenario(keys | settings)
    tasks = table_tasks(scenario, Draws(seed))
    return ask_oracle(scenario, replace(tasks, truth=tasks.truth ^ flip), Draws(seed))


def test_the_formula_at_the_papers_landmarks():
    a, b = [0, 3, 0, math.tan(math.radians(18))], [4, 3, 0, 1]
    assert mislabelling_probability(a, b) == pytest.approx([0.5, 0, 0.5, 0.3])


@given(st.integers(0, 10_000), st.integers(2, 7), st.floats(0.05, 0.45), st.integers(0, 4))
def test_dropout_hides_what_the_papers_pairwise_algorithm_does(seed, columns, threshold, limit):
    attributes = np.random.default_rng(seed).standard_normal((20, columns)) * np.arange(
        1, columns + 1
    )
    raw = np.abs(attributes - np.median(attributes, axis=0))
    for name, deviations in (("raw", raw), ("standard", raw / attributes.std(axis=0))):
        hidden = masks(
            attributes, hide="dropout", deviations=name, threshold=threshold, limit=limit
        )
        for row, own in zip(hidden, deviations, strict=True):
            assert set(np.flatnonzero(row)) == papers_rule(own, threshold, limit)


def test_rank_deviations_ignore_the_units_and_the_shape():
    attributes = np.random.default_rng(0).standard_normal((41, 4))
    hidden = masks(attributes, hide="dropout", deviations="rank")
    assert hidden.any()
    assert (
        hidden == masks(np.exp(attributes * [1, 2, 3, 4]), hide="dropout", deviations="rank")
    ).all()


def test_a_row_at_every_median():
    attributes = [[0, 0, 0], [1, 1, 1], [2, 2, 2]]
    assert masks(attributes, hide="dropout")[1].tolist() == [True, True, False]
    assert not masks(attributes, hide="dropout", both_zero="show").any()


@pytest.mark.parametrize("hide", ["dropout", "random"])
def test_one_known_attribute_always_stays_in_view(hide):
    attributes = np.random.default_rng(0).integers(0, 3, (200, 3)).astype(float)
    attributes[::2, 0] = attributes[::3, 1] = np.nan
    hidden = masks(attributes, hide=hide, limit=5)
    assert (~hidden & ~np.isnan(attributes)).any(axis=1).all()
    assert hidden.any() and not hidden[np.isnan(attributes)].any()


def test_random_hiding_is_even():
    hidden = masks(np.zeros((4000, 5)), hide="random")
    assert (hidden.sum(axis=1) == 2).all()
    assert hidden.mean(axis=0) == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("hide", ["none", "dropout", "random", "auto"])
@pytest.mark.parametrize("strategy", ["entropy", "density", "random"])
def test_no_policy_or_strategy_reads_the_truth(monkeypatch, hide, strategy):
    keys = {"tasks.table": "synthetic", "tasks.count": 150, "active.strategy": strategy}
    scenario = oracle_scenario(keys | {"display.hide": hide, "crowd.oracle.model": "knowing"})
    real = table_tasks(scenario, Draws(1))

    class Knowing(TakeTheBest):
        """Answers alike whatever truth the platform is given."""

        def __init__(self, settings, cohort):
            super().__init__(
                settings, replace(cohort, tasks=replace(real, hidden=cohort.tasks.hidden))
            )

    monkeypatch.setitem(ANNOTATORS.registered, "knowing", Knowing)
    blanked = replace(real, truth=0 * real.truth, difficulty=None, hidden=real.hidden.copy())
    first, second = (ask_oracle(scenario, tasks, Draws(1)).learner for tasks in (real, blanked))
    assert (first.queried == second.queried).all() and (first.scores == second.scores).all()
    assert (real.hidden == blanked.hidden).all() and real.hidden.any() == (hide != "none")


@pytest.mark.parametrize("batch", [1, 10])
@pytest.mark.parametrize("flip", [False, True])
def test_auto_helps_a_one_cue_annotator_whichever_class_is_called_positive(flip, batch):
    plain, guided = (learn(hide, flip, **{"active.batch": batch}) for hide in ("none", "auto"))
    assert guided.learner.auto_display.commoner == (1 if flip else -1)
    assert guided.summary()["mean_accuracy"] > plain.summary()["mean_accuracy"] + 0.05


def test_auto_recovers_the_annotators_order_of_cues(task_set):
    rng = np.random.default_rng(0)
    cues = rng.standard_normal((1000, 5))
    tasks = task_set(cues, cues @ [0, -2, 3, 0, 1] > 0)
    keys = {"crowd.oracle.model": "take-the-best", "display.hide": "auto", "active.budget": 300}
    curve = ask_oracle(oracle_scenario(keys), tasks, Draws(1))
    readings = curve.learner.auto_display.cue_order.readings[:3]
    assert [cue_and_direction(one, 5) for one in readings] == [(2, 1), (1, -1), (4, 1)]


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("exits", ["zigzag", "reliable"])
@pytest.mark.parametrize("flip", [False, True])
def test_the_strategy_found_in_a_trees_labels_predicts_its_other_labels(
    task_set, flip, exits, noise
):
    cues = np.random.default_rng(0).standard_normal((1000, 6))
    tasks = task_set(cues, (cues @ [3, -2, 2, 0, 0, 0] > 3) ^ flip)
    keys = {"crowd.oracle.model": "frugal-tree", "crowd.oracle.exits": exits}
    steady, given = (
        ask_oracle(
            oracle_scenario(keys | {"crowd.oracle.noise": level, "active.strategy": "random"}),
            tasks,
            Draws(1),
        ).learner
        for level in (0.0, float(noise))
    )
    distances, answers = median_distances(cues)[given.queried], 2 * given.labels[:450] - 1
    tree = likeliest_tree(distances[:450], answers)
    assert ((tree.margins(distances) > 0) == steady.labels).all()
    assert tree.evidence > weighing_evidence(cues[given.queried[:450]], answers)


def test_the_evidence_for_a_weighing_is_near_its_integral():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((200, 1))
    answers = np.where(1.5 * features[:, 0] > rng.logistic(size=200), 1, -1)
    grid = np.linspace(-4, 4, 161)
    slope, intercept = grid[:, None, None], grid[:, None]
    odds = (2 * expit(answers * (slope * features[:, 0] + intercept))).prod(axis=2)
    prior = stats.norm.pdf(grid, scale=2) * (grid[1] - grid[0])
    assert weighing_evidence(features, answers) == pytest.approx(
        np.log(prior @ odds @ prior), abs=0.1
    )


def test_auto_helps_a_noisy_annotator_and_stops_hiding_once_it_has_learned():
    plain, guided = (
        [learn(hide, seed=seed, **{"crowd.oracle.noise": 0.5}) for seed in range(4)]
        for hide in ("none", "auto")
    )
    before, scores = (
        pd.DataFrame([run.summary() for run in runs]).mean() for runs in (plain, guided)
    )
    assert scores["mean_accuracy"] > before["mean_accuracy"] + 0.04
    assert not guided[0].hidden[guided[0].learner.queried[-100:]].any()
    # The model has learned from the inference, and outdoes the labels that were bought.
    assert scores["accuracy"] > scores["label_accuracy"] + 0.05
    assert scores["guess_accuracy"] == pytest.approx(scores["mean_accuracy"], abs=0.03)
    assert "guess_accuracy" not in before


def test_auto_helps_the_default_tree():
    keys = {"crowd.oracle.model": "frugal-tree"}
    plain, guided = (learn(hide, **keys).summary()["mean_accuracy"] for hide in ("none", "auto"))
    assert guided > plain + 0.02


@pytest.mark.parametrize("commoner", [-1, 1])
def test_the_guess_cuts_between_two_humps_rather_than_at_the_median(commoner):
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(5000) < 0.8, commoner, -commoner)
    attributes = rng.standard_normal((5000, 4)) + np.outer(truth, [2, -1.5, 0.5, 0])
    posterior = ClassPosterior(standardised(attributes), np.sign(median_distances(attributes)))
    high_first, low_second, high_third = 0, 1 + 4, 2
    guess = posterior.guess([high_first, low_second, high_third], commoner)
    assert np.mean(np.sign(guess) == truth) > 0.88  # a cut at the median gets 0.7


def test_auto_ends_with_the_plain_model_for_someone_who_is_always_right(monkeypatch, task_set):
    class AlwaysRight(TakeTheBest):
        def answer(self, member, page):
            page["answer"] = self.tasks.truth[page["task"]]

    monkeypatch.setitem(ANNOTATORS.registered, "right", AlwaysRight)
    cues = np.random.default_rng(0).standard_normal((400, 6))
    plain, guided = (
        ask_oracle(
            oracle_scenario({"crowd.oracle.model": "right", "display.hide": hide}),
            task_set(cues, cues.sum(axis=1) > 1),
            Draws(1),
        )
        for hide in ("none", "auto")
    )
    assert not guided.hidden[guided.learner.queried[200:]].any()
    np.testing.assert_allclose(guided.learner.scores, plain.learner.scores, atol=0.01)


@pytest.mark.parametrize("tosses", [False, True])
def test_auto_overrules_only_those_who_need_to_see_the_cues(tosses):
    attributes = np.random.default_rng(0).standard_normal((400, 3))
    hidden, rows = np.zeros(attributes.shape, bool), np.arange(len(attributes))
    auto = AutoDisplay(attributes, standardised(attributes), hidden)
    labels = (attributes[:, 0] > np.median(attributes[:, 0])).astype(np.int8)
    for row in rows:
        auto.hide(rows[row : row + 1])
        if tosses and hidden[row].all():  # right as often as not, and never all alike
            labels[row] = labels[row] ^ (auto.blanks % 2) if auto.blanks > 2 else auto.blanks % 2
        taught = auto.infer(rows[: row + 1], labels[: row + 1])
    assert auto.follows_cues
    # Right answers that happen to be all alike cannot be told from a constant guess.
    guesses = tosses or len(set(auto.blank_answers)) == 1
    assert (auto.guess is not None) == guesses
    assert guesses or (taught == labels).all()


@given(
    st.integers(0, 10_000),
    st.integers(1, 5),
    st.integers(1, 4),
    st.sampled_from(["dropout", "random", "auto"]),
    st.sampled_from(["take-the-best", "frugal-tree", "tallying"]),
)
def test_tables_of_ties_blanks_and_constants_give_a_whole_curve(
    task_set, seed, columns, values, hide, model
):
    rng = np.random.default_rng(seed)
    cues = rng.integers(0, values, (70, columns)).astype(float)
    truth = (cues.sum(axis=1) + rng.standard_normal(70) > cues.sum(axis=1).mean()) ^ (seed % 2)
    cues[rng.random(cues.shape) < rng.choice([0, 0.3, 1], columns)] = np.nan
    keys = {"display.hide": hide, "crowd.oracle.model": model, "active.strategy": "density"}
    curve = ask_oracle(oracle_scenario(keys), task_set(cues, truth), Draws(seed))
    assert sorted(curve.learner.queried) == list(range(70))
    assert np.isfinite(curve.learner.scores).all() and 0 <= curve.summary()["mean_accuracy"] <= 1
