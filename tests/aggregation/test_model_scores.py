"""A model's scores as evidence beside people's answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from labelsim import aggregate, analyse
from labelsim.crowd.groups import Groups
from labelsim.crowd.likelihood import SIGNALS
from labelsim.crowd.score_likelihood import ECHO, ScoreLikelihood
from labelsim.crowd.scores import ScoreCells

GAP = 2.0


def scored_log(make_log, seed=0, gold=150, tasks=4000, **settings):
    """With each task's truth, and a score that errs independently of people (AUC 0.92)."""
    log = make_log(seed, tasks, prevalence=0.05, votes=3, gold=gold, **settings)
    truth = log.groupby("task")["truth"].first().to_numpy()
    score = GAP * (truth - 0.5) + np.random.default_rng([seed, 1]).normal(size=len(truth))
    return log, truth, score


def with_score(log, score):
    return log.assign(score=score[log["task"]])


def brier(result):
    return np.mean((result.probability - result.log.truth)[result.production] ** 2)


@pytest.mark.parametrize("gold", [150, 0])
def test_an_independent_score_does_nearly_as_well_as_its_exact_likelihood(make_log, gold):
    log, truth, score = scored_log(make_log, gold=gold, tasks=10_000)
    alone, result = analyse(log), analyse(with_score(log, score))
    exact = expit(logit(alone.model.probability) + GAP * score)
    best = np.mean((exact - truth)[gold:] ** 2)
    assert brier(result) < min(1.25 * best, 0.75 * brier(alone))
    assert result.model.score_auc == pytest.approx(
        roc_auc_score(truth, score), abs=0.05 if gold else 0.12
    )
    assert "Used the model's scores. Their AUC" in " ".join(result.notes)


@pytest.mark.parametrize("rescale", [expit, lambda x: 1e6 * x**3 + 7, lambda x: expit(x) ** 9])
def test_the_scale_of_a_score_does_not_matter(make_log, rescale):
    log, _, score = scored_log(make_log, tasks=1000)
    raw, other = (aggregate(with_score(log, one))["probability"] for one in (score, rescale(score)))
    np.testing.assert_allclose(raw, other, atol=1e-9)


def test_a_higher_score_never_makes_a_positive_less_likely(make_log):
    log, truth, score = scored_log(make_log, gold=40, tasks=1000)
    model = analyse(with_score(log, score + 2 * truth)).model
    by_bin = model.stream.states[1:].sum(axis=2)
    assert np.diff(by_bin[:, 1] / by_bin.sum(axis=1)).min() > -1e-6
    np.testing.assert_allclose(by_bin.sum(axis=0), model.stream.states[0].sum(axis=1), rtol=1e-4)


def test_a_reversed_score_is_turned_round(make_log):
    log, _, score = scored_log(make_log)
    right, turned = (analyse(with_score(log, sign * score)) for sign in (1, -1))
    np.testing.assert_allclose(turned.probability, right.probability, atol=1e-4)
    assert turned.model.score_auc == pytest.approx(1 - right.model.score_auc, abs=1e-4)
    assert "in reverse" in " ".join(turned.notes)


def test_a_useless_score_costs_next_to_nothing(make_log):
    log, truth, _ = scored_log(make_log)
    alone, constant = analyse(log), analyse(log.assign(score=0.3))
    assert (constant.probability == alone.probability).all()
    assert "count for nothing" in " ".join(constant.notes)
    noise = np.random.default_rng(5).random(len(truth))
    assert brier(analyse(with_score(log, noise))) < 1.05 * brier(alone)


def test_a_score_that_repeats_the_crowds_errors_is_not_a_second_opinion(make_log):
    ratios = []
    for seed in range(5):
        whole = make_log(seed, 3000, prevalence=0.05, votes=23, gold=0, shared=0.35)
        log = whole.groupby("task").head(3)
        echo = whole.drop(log.index).groupby("task")["label"].mean().to_numpy()
        ratios.append(brier(analyse(with_score(log, echo))) / brier(analyse(log)))
    assert np.median(ratios) < 1.1


def test_tasks_that_only_the_model_saw_are_labelled_and_counted(make_log):
    """People answer what the model flags, and a tenth of the rest."""
    log, truth, score = scored_log(make_log, tasks=10_000)
    asked = (score > 0) | (np.arange(len(truth)) % 10 == 0)
    scores = pd.DataFrame({"task": range(len(truth)), "score": score})
    result = analyse(log[asked[log["task"]] | log["gold"]], scores=scores)
    labels = result.labels.astype({"task": int}).set_index("task").sort_index()
    unanswered = labels[labels["votes"] == 0]
    assert len(labels) == len(truth) and len(unanswered) > 7000
    assert roc_auc_score(truth[unanswered.index], unanswered["probability"]) > 0.65
    assert unanswered["probability"].mean() == pytest.approx(0.01, abs=0.01)
    assert result.prevalence.estimate == pytest.approx(0.05, abs=0.025)


def test_copying_a_shown_suggestion_is_not_fresh_evidence(make_log):
    log, _, score = scored_log(make_log, gold=0)
    copies = np.random.default_rng(2).random(len(log)) < 0.7
    log = with_score(log, score)
    log["label"] = np.where(copies, log["score"] > 0, log["label"])
    told, untold = analyse(log.assign(shown=True)), analyse(log)
    assert brier(told) < 0.7 * brier(untold)
    agreed = (told.log.answers.yes_share == 1) & (score > 0)
    assert told.probability[agreed].mean() < untold.probability[agreed].mean() - 0.15


def test_a_plain_yes_among_sliders_is_not_taken_for_certainty(make_log):
    """Everyone gives only a few answers, too few to learn what their own extremes mean."""
    log = make_log(tasks=3000, votes=3, gold=0, workers=2000, slider=True, sensitivity=(1.5, 2))
    plain = log["worker"] % 2 == 0
    mixed = analyse(log.assign(probability=log["probability"].mask(plain)))
    assert mixed.labels["votes"].sum() == len(log)
    assert brier(analyse(log)) < brier(mixed) < brier(analyse(log.drop(columns="probability")))


@given(st.integers(0, 2**32))
@settings(max_examples=10, deadline=None)
def test_the_scores_gradient_is_that_of_finite_differences(seed):
    random, none = np.random.default_rng(seed), np.zeros(0)
    bins = {"quantiles": np.array([-1.0, 0.5, 2.0]), "shares": np.array([0.6, 0.3, 0.1])}
    cells = ScoreCells(none, none, **bins, pushes=np.array([0, 1, -0.5]), reversed=False)
    form, states = ScoreLikelihood(cells, ECHO), random.dirichlet(np.ones(2 * len(SIGNALS)), 1)
    groups = Groups(random.random((12, 2, len(SIGNALS))), np.ones(12), np.arange(12))
    at = random.uniform(-0.5, 0.5, (1, form.parameters))

    def joint(parameters):
        return form.at(parameters).likelihood(groups) * states[:, None]

    numeric = approx_fprime(at[0], lambda x: np.log(joint(x[None])[0].sum(axis=1)), 1e-6)
    np.testing.assert_allclose(
        form.at(at).gradient(groups, states, joint(at))[0], numeric, atol=1e-3
    )
    by_cell = form.at(at).by_cell(states)[0]
    forward = (by_cell * groups.likelihood.reshape(12, -1)).sum(axis=1)
    np.testing.assert_allclose(forward, joint(at)[0].sum(axis=1))
