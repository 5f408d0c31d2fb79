"""What `analyse` says about labels and workers."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import brier_score_loss

from labelsim import InputError, ScenarioError, aggregate
from labelsim.analysis import error_rates
from labelsim.analysis.labelled_log import GOLD, OTHERS
from labelsim.workflows.aggregate import analyse


def test_costs_set_the_threshold(make_log):
    log = make_log()
    even, wary = analyse(log), analyse(log, miss_cost=9)
    assert wary.threshold == 0.1
    assert (wary.labels["label"] == (wary.labels["probability"] > 0.1)).all()
    assert wary.labels["probability"].equals(even.labels["probability"])
    assert wary.expected["miss_rate"] < even.expected["miss_rate"]
    assert wary.expected["cost"] == pytest.approx(wary.trade_off["cost"].min())


@pytest.mark.parametrize("cost", [0, -1, np.nan, np.inf, 1e308])
def test_impossible_costs_are_refused(make_log, cost):
    with pytest.raises(InputError, match="cost of a miss"):
        aggregate(make_log(), miss_cost=cost)


def test_a_mistyped_method_gets_the_nearest(make_log):
    with pytest.raises(ScenarioError, match="did you mean 'dawid-skene'"):
        aggregate(make_log(), "dawid_skene")


@pytest.mark.parametrize("method", ["pooled", "mean"])
def test_expected_rates_come_true(make_log, method):
    results = [analyse(make_log(seed, tasks=3000, gold=600, bias=0.3), method) for seed in range(8)]
    for rate, tolerance in (("miss_rate", 0.03), ("false_alarm_rate", 0.008)):
        gaps = [one.expected[rate] - one.scores.loc[OTHERS, rate] for one in results]
        assert abs(np.mean(gaps)) < tolerance


def test_trade_off_with_certain_beliefs_counts_errors():
    curve = error_rates.trade_off(np.array([0.9, 0.5, 0.6, 0.1]), np.array([1.0, 1, 0, 0]), 0.55)
    rates = curve.set_index("threshold")
    assert rates.loc[0.4].tolist() == [0, 0.5, 0.75]
    assert rates.loc[0.5].tolist() == rates.loc[0.55].tolist() == [0.5, 0.5, 0.5]


def test_gold_scores_are_weighted_to_the_production_prevalence(make_log):
    result = analyse(make_log(), "mean")
    truth, rate = np.arange(100) % 2, result.prevalence.estimate
    weight = np.where(truth, rate, 1 - rate)
    brier = brier_score_loss(truth, result.labels["crowd_probability"][:100], sample_weight=weight)
    assert result.scores.loc[GOLD, "brier"] == pytest.approx(brier)


def test_no_misses_of_ten_keeps_an_interval():
    found = error_rates.measured(np.full(10, 0.9), np.ones(10), np.ones(10), 0.5)
    assert found["miss_rate"] == 0 and found["miss_rate_high"] == pytest.approx(0.2775, abs=1e-4)


def test_a_perfect_worker_has_finite_measures():
    truth = [1, 1, 0, 0, 0, 0]
    log = pd.DataFrame({"task": range(6), "worker": "w", "label": truth, "truth": truth})
    worker = analyse(log).workers.iloc[0]
    assert (worker["sensitivity"], worker["bias"]) == pytest.approx((2.249, 0.157), abs=1e-3)
    assert worker["sensitivity_low"] < 1 < 3 < worker["sensitivity_high"] < np.inf


def test_worker_intervals_hold_the_true_sensitivity(make_log):
    log = make_log(tasks=20_000, workers=1000, sensitivity=(1.5, 1.5), shared=0, gold=2000)
    workers = analyse(log).workers
    held = (workers["sensitivity_low"] < 1.5) & (workers["sensitivity_high"] > 1.5)
    assert held.mean() > 0.9
    assert (workers["sensitivity_high"] - workers["sensitivity_low"]).median() < 2


def test_bad_workers_are_flagged_and_no_others(make_log):
    log = make_log(tasks=8000, prevalence=0.4, guessers=3, sensitivity=(1.8, 2.5))
    log.loc[log["worker"] == 3, "label"] = 0
    log.loc[log["worker"] == 4, "label"] ^= 1
    flags = analyse(log).workers["flag"].tolist()
    assert flags == [*["careless"] * 3, "always one answer", "contrary", *[""] * 25]


def test_unchecked_workers_get_no_measures(make_log):
    assert analyse(make_log(votes=1, gold=0)).workers["sensitivity"].isna().all()


def sequences(drift=0.0, pull=0.0):
    """Many workers' runs through blocks of rare and common positives, in shuffled rows."""
    random = np.random.default_rng(0)
    trial = np.arange(1, 801)
    truth = random.random((200, 800)) < random.choice([0.15, 0.85], (200, 8)).repeat(100, axis=1)
    recent = pd.DataFrame(truth.T).rolling(30).mean().shift().fillna(0.5).to_numpy().T
    criterion = random.normal(0, 0.3, (200, 1)) + drift * trial / 800 + pull * (recent - 0.5)
    label = random.random((200, 800)) < norm.cdf(1.5 * (truth - 0.5) - criterion)
    columns = {"worker": np.arange(200).repeat(800), "trial": np.tile(trial, 200)}
    log = pd.DataFrame({**columns, "label": 1 * label.ravel(), "truth": 1 * truth.ravel()})
    return log.assign(task=log.index).sample(frac=1, random_state=0)


@pytest.mark.parametrize(("drift", "pull"), [(0, 0), (0.5, 0), (0, -0.6)])
def test_drift_and_prevalence_effect_are_recovered(drift, pull):
    result = analyse(sequences(drift, pull), "mean")
    for trend, slope in ((result.drift, drift / 800), (result.prevalence_effect, pull)):
        assert trend.change == pytest.approx(slope * np.ptp(trend.span), abs=0.09)
        # Twice the 95% interval, which alone would exclude a true zero one time in twenty.
        assert (abs(trend.change) < trend.high - trend.low) == (slope == 0)


def test_row_order_is_not_taken_for_time():
    result = analyse(sequences(0.5).drop(columns="trial"), "mean")
    assert result.drift is None and result.prevalence_effect is None


def test_doubtful_tasks_hold_the_errors(make_log):
    log = make_log(tasks=10_000)
    doubtful = analyse(log).doubtful
    wrong = doubtful["label"] != doubtful["task"].map(log.groupby("task")["truth"].first())
    assert doubtful["task"].min() == 100
    assert wrong[:2000].sum() > 0.7 * wrong.sum()


@pytest.mark.parametrize("method", ["dawid-skene", "pooled"])
def test_memory_follows_the_answers(method):
    answer = np.arange(600_000)
    label = np.random.default_rng(0).integers(2, size=len(answer))
    log = pd.DataFrame({"task": answer // 3, "worker": answer % 5000, "label": label})
    aggregate(log.head(9), method)  # so that compiling is not counted
    tracemalloc.start()
    labels = aggregate(log, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(labels) == 200_000 and peak < 150 * len(log)
