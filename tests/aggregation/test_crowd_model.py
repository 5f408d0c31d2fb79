"""The crowd model on rare streams and on logs that can hardly be checked, and its parts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import beta, binom, binomtest

from labelsim import analyse
from labelsim.crowd import mixture
from labelsim.crowd.groups import Groups, group_tasks, mean_signal
from labelsim.crowd.likelihood import SIGNALS


def with_hard_negatives(seed, gold):
    """A 3% stream whose negatives have a beta's heavy tail: one in twenty fools the majority."""
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(gold) % 3 == 0, np.arange(1500) < 45]
    chance = np.where(truth, random.beta(3, 1, len(truth)), random.beta(0.25, 2, len(truth)))
    task = np.arange(len(truth)).repeat(7)
    worker = random.random((len(truth), 30)).argsort(axis=1)[:, :7].ravel()
    label = 1 * (random.random(len(task)) < chance[task])
    log = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return log.assign(truth=1 * truth[task], gold=task < gold)


@pytest.mark.parametrize(("gold", "error", "logs"), [(150, 0.02, 30), (0, 0.03, 100)])
def test_hard_negatives_are_not_taken_for_positives(gold, error, logs):
    held, estimates = [], []
    for seed in range(logs):
        result = analyse(with_hard_negatives(seed, gold))
        positive = result.production & (result.log.truth == 1)
        real = [0.03, np.mean(result.probability[positive] <= 0.5)]
        stated = result.estimates.loc[["prevalence", "miss_rate"]]
        held.append((stated["low"] <= real) & (real <= stated["high"]))
        estimates.append(result.prevalence.estimate)
    assert (np.mean(held, axis=0) >= 0.8).all()
    assert np.mean(np.abs(np.subtract(estimates, 0.03))) < error


def test_estimates_counts_and_the_trade_off_agree(make_log):
    result = analyse(make_log(tasks=1000), miss_cost=3)
    assert list(result.estimates.index) == ["prevalence", "miss_rate", "false_alarm_rate"]
    assert list(result.estimates) == ["estimate", "low", "high"]
    rates, counts = result.estimates["estimate"], result.counts["estimate"]
    labels = result.labels.query("source == 'crowd'")
    assert counts["missed"] == pytest.approx(labels.query("label == 0")["probability"].sum())
    assert counts["positives"] == pytest.approx(1000 * rates["prevalence"])
    for rate in ("miss_rate", "false_alarm_rate"):
        assert rates[rate] == pytest.approx(result.expected[rate])
    for table in (result.estimates, result.counts):
        assert ((table["low"] < table["estimate"]) & (table["estimate"] < table["high"])).all()


@pytest.mark.parametrize("slider", [False, True])
@pytest.mark.parametrize(("yeses", "workers"), [(1, 1), (20, 1), (20, 40), (500, 3), (990, 1)])
def test_labels_follow_answers_that_nothing_checks(yeses, workers, slider):
    task = np.arange(1000)
    log = pd.DataFrame({"task": task, "worker": task % workers, "label": 1 * (task < yeses)})
    result = analyse(log.assign(probability=0.1 + 0.8 * log["label"]) if slider else log)
    assert (result.labels["label"] == log["label"]).all()
    assert "Nothing could be checked" in " ".join(result.notes)
    assert result.prevalence.low <= yeses / 1000 <= result.prevalence.high


@pytest.mark.parametrize(("false_alarms", "positives"), [(0, 20), (10, 0)])
def test_a_lone_annotator_is_believed_unless_gold_says_otherwise(false_alarms, positives):
    label = np.r_[np.arange(1000) < 20, np.ones(50), np.arange(100) < false_alarms].astype(int)
    truth = np.r_[np.full(1000, np.nan), np.ones(50), np.zeros(100)]
    log = pd.DataFrame({"task": range(1150), "worker": "w", "label": label, "truth": truth})
    assert analyse(log).labels["label"][:1000].sum() == positives


def test_perfect_agreement_raises_no_alarm():
    task = np.arange(200).repeat(2)
    result = analyse(pd.DataFrame({"task": task, "worker": [0, 1] * 200, "label": 1 * (task < 10)}))
    assert result.labels["label"].sum() == 10
    assert result.prevalence.estimate == pytest.approx(0.05, abs=0.015)
    assert result.estimates["estimate"]["miss_rate"] < 0.15


def test_a_worker_who_misses_most_positives_is_flagged():
    truth = 1 * (np.arange(1000) < 50)
    log = pd.DataFrame({"task": range(1000), "worker": "w", "truth": truth})
    worker = analyse(log.assign(label=1 * (log["task"] < 7))).workers.iloc[0]
    assert (worker["recall"], worker["false_alarm_rate"]) == (0.14, 0)
    assert worker["sensitivity"] > 2 and worker["flag"] == "misses most positives"
    wilson = binomtest(7, 50).proportion_ci(method="wilson")
    assert (worker["recall_low"], worker["recall_high"]) == pytest.approx(wilson, abs=0.01)


@pytest.mark.parametrize("slider", [False, True])
def test_the_model_answers_for_a_new_task_as_for_one_in_the_log(make_log, slider):
    model = analyse(make_log(tasks=3000, slider=slider)).model
    answers, tasks = model.answers, range(100, 3100, 50)
    rows = [slice(*answers.starts[task : task + 2]) for task in tasks]
    asked = [model.ask(answers.worker[own], answers.value[own]) for own in rows]
    assert np.abs(asked - model.probability[tasks]).mean() < 0.03


def test_an_updated_model_is_that_of_the_longer_log(make_log):
    log = make_log()
    early = (log["task"] < 350) & (log["worker"] < 28)
    late = log[~early]
    model = analyse(log[early]).model.updated(late["task"], late["worker"], late["label"])
    assert model.probability == pytest.approx(analyse(log).model.probability, abs=1e-3)


def votes_likelihood(votes):
    """Yeses x classes x SIGNALS, for a crowd of typical workers."""
    chances = binom.pmf(np.arange(votes + 1)[:, None], votes, expit(SIGNALS))
    return chances[:, None].repeat(2, axis=1)


def test_the_mixture_recovers_a_beta_binomial_stream():
    yes = expit(SIGNALS)
    classes = np.array([beta.pdf(yes, *shape) * yes * (1 - yes) for shape in ((1, 6), (5, 2))])
    classes /= classes.sum(axis=1, keepdims=True)
    likelihood = votes_likelihood(9)
    by_class = 1e5 * (likelihood * classes).sum(axis=2).T
    no_scores = np.zeros(len(likelihood), int)
    seen = Groups(likelihood, [0.95, 0.05] @ by_class, no_scores)
    picked = seen.blank()
    for side in (0, 1):
        gold = Groups(likelihood, by_class[side], no_scores).of_class(side)
        seen, picked = seen + gold, picked + gold.blank().of_class(side)
    prevalence = mixture.fit_mixture(seen, picked)[:, 0, 1].sum(axis=1)
    assert prevalence.mean() == pytest.approx(0.05, abs=0.002) and prevalence.std() < 0.003


@given(st.integers(0, 2**32))
def test_the_mixtures_slopes_are_those_of_finite_differences(seed):
    at, centre = np.random.default_rng(seed).uniform(-1, 1, mixture._PARAMETERS), np.array([-2.0])
    numeric = approx_fprime(at, lambda x: np.log(mixture._Classes(x[None], centre).states[0]), 1e-6)
    classes = mixture._Classes(at[None], centre)
    above_floor = classes.states[0] > 1e-15
    np.testing.assert_allclose(classes.slopes()[0][above_floor], numeric[above_floor], atol=2e-3)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=50))
def test_grouping_keeps_the_expected_tasks_in_each_state(yeses):
    likelihood = votes_likelihood(5)[yeses].astype(np.float32)
    states = np.full((2, len(SIGNALS)), 0.5 / len(SIGNALS))
    groups = group_tasks(likelihood, mean_signal(likelihood), np.ones(len(yeses), bool), states)
    joint = likelihood * states
    expected = (joint / joint.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
    found = np.tensordot(groups.tasks, groups.likelihood * states, 1)
    np.testing.assert_allclose(found, expected, atol=1e-4)
