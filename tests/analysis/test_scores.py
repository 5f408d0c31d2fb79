import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn import calibration, metrics

from labelsim.analysis.crowds import resample
from labelsim.analysis.drift import criterion_by_trial, detection
from labelsim.analysis.intervals import mean_interval, rate_interval, single_range
from labelsim.analysis.metrics import bin_of, calibration_curve, score, score_groups
from labelsim.crowd.answers import index_log


@given(st.integers(0, 10_000))
def test_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = np.append([0, 1], random.integers(2, size=60))
    probability = random.integers(0, 10, 62) / 9
    ours = score(probability, truth, 0.4)
    (_, false_alarms), (misses, _) = metrics.confusion_matrix(
        truth, probability > 0.4, normalize="true"
    )
    assert (ours["miss_rate"], ours["false_alarm_rate"]) == pytest.approx((misses, false_alarms))
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth, probability))
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(truth, probability))
    observed, predicted = calibration.calibration_curve(truth, probability, n_bins=10)
    curve = calibration_curve(probability, truth, 10)
    assert curve.observed[curve.share > 0] == pytest.approx(observed)
    assert ours["ece"] == pytest.approx(np.abs(observed - predicted) @ curve.share[curve.share > 0])


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_each_groups_auc_matches_scikit_learn(seed, groups):
    random = np.random.default_rng(seed)
    truth, group = np.arange(20 * groups) % 2, np.arange(20 * groups) // 2 % groups
    given = random.choice(random.normal(size=9), len(truth))
    theirs = [metrics.roc_auc_score(truth[group == g], given[group == g]) for g in range(groups)]
    assert score_groups(expit(given), truth, group, groups)["auc"] == pytest.approx(theirs)


def test_bin_edges():
    assert score(np.array([0.92, 1.0]), np.array([1, 0]))["ece"] == pytest.approx(0.46)
    assert bin_of(np.array([0, 0.3, 0.1 + 0.2, 0.7, 0.29999, 1]), 10).tolist() == [0, 3, 3, 7, 2, 9]


def test_a_rate_with_no_cases_is_undefined():
    scores = score(np.array([0.2, 0.7]), np.array([0, 0]))
    assert np.isnan([scores["miss_rate"], scores["auc"]]).all()
    assert scores["false_alarm_rate"] == 0.5


def test_a_perfect_worker_has_finite_sensitivity_and_criterion():
    assert detection(2, 2, 0, 4) == pytest.approx((2.249, 0.157), abs=5e-4)


@pytest.mark.parametrize(("events", "trials"), [(0, 10), (3, 10), (50, 50)])
def test_rate_intervals_are_wilsons(events, trials):
    expected = stats.binomtest(events, trials).proportion_ci(method="wilson")
    assert rate_interval(events, trials) == pytest.approx(tuple(expected))


def test_mean_intervals_are_students():
    values = [1.0, 2.5, 2.0, 4.0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, np.nan])[1:] == pytest.approx(tuple(expected))


def test_resampled_crowds_are_uniform_distinct_nested_and_independent_between_tasks():
    log = pd.DataFrame(
        {"task": [0] * 5 + [1] * 5 + [2] * 2, "worker": [*range(5), *range(5), 0, 1], "label": 1}
    )
    answers = index_log(log).answers
    tickets = np.random.default_rng(0).integers(2**32, size=(8, 6000), dtype=np.uint32)
    crowds = resample(answers, 3, tickets[:3], tickets[3:])
    assert crowds.votes.tolist() == [3, 3, 2]
    orders = pd.DataFrame(crowds.rows[:3].T).value_counts()
    assert len(orders) == 5 * 4 * 3
    assert stats.chisquare(orders).pvalue > 1e-5
    single = crowds.first(1)
    np.testing.assert_array_equal(single.rows, crowds.rows[[0, 3, 6]])
    assert stats.chi2_contingency(pd.crosstab(*single.rows[:2])).pvalue > 1e-5
    np.testing.assert_allclose(crowds.mean(np.arange(12.0))[:, 1], crowds.rows[3:6].mean(axis=0))


@pytest.mark.parametrize("count", [3, 10, 20, 100])
def test_the_single_contest_range_holds_nine_further_values_in_ten(count):
    samples = np.random.default_rng(0).normal(size=(8000, count))
    low, high = np.transpose([single_range(sample) for sample in samples])
    assert (stats.norm.cdf(high) - stats.norm.cdf(low)).mean() == pytest.approx(0.9, abs=0.015)


def test_drift_is_measured_however_long_a_person_plays():
    trial, truth = np.repeat([5, 3_000_000], 40), np.tile([0, 1], 40)
    assert list(criterion_by_trial(trial, truth, truth).values()) == pytest.approx([0, 0])
