import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import entr, expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, recall_score
from sklearn.preprocessing import scale

from labelsim.analysis.active import querying
from labelsim.analysis.active.comparisons import effectiveness, paired_test
from labelsim.analysis.active.curve import Curve
from labelsim.analysis.active.features import standardised
from labelsim.analysis.active.learner import Learner
from labelsim.analysis.active.logistic import Logistic
from labelsim.scenarios.active import Active
from labelsim.scenarios.draws import Draws

SIMILARITIES = {
    "inverse": lambda x: 1 / (1 + cdist(x, x)),
    "gaussian": lambda x: np.exp(-cdist(x, x, "sqeuclidean") / x.shape[1]),
    "cosine": lambda x: 1 - cdist(x, x, "cosine") / 2,
}


def problem(seed, rows=80, columns=4, noise=1.0):
    rng = np.random.default_rng(seed)
    features = scale(rng.standard_t(3, (rows, columns)))
    truth = (features[:, 0] + noise * rng.standard_normal(rows) > 0.2).astype(np.int8)
    truth[:2] = 0, 1
    return features, truth


def reference(features, labels):
    return LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(features, labels)


def taught(learner, labels):
    """Run a learner to its end, pausing after each retraining."""
    while len(rows := learner.query()):
        learner.labels[learner.taught : learner.asked] = labels[rows]
        learner.retrain()
        yield rows


@given(
    st.integers(0, 10_000),
    st.integers(1, 40),
    st.sampled_from([0.0, 1.0]),
    st.sampled_from([1, 7, 78]),
)
def test_coefficients_agree_with_scikit_learn_as_rows_arrive_and_labels_change(
    seed, columns, noise, step
):
    features, labels = problem(seed, columns=columns, noise=noise)
    model = Logistic(features)
    for count in range(2, 80, step):
        model.fit(np.arange(count), labels[:count])
    labels[5:10] ^= 1
    scores = model.fit(np.arange(80), labels)
    exact = reference(features, labels)
    np.testing.assert_allclose(model.weights, [*exact.coef_[0], *exact.intercept_], atol=2e-3)
    np.testing.assert_allclose(scores, exact.decision_function(features), atol=1e-2)


@pytest.mark.parametrize("similarity", [None, *SIMILARITIES])
def test_each_query_maximises_the_papers_formula(similarity):
    features, truth = problem(2)
    settings = Active(strategy="density", similarity=similarity) if similarity else Active()
    learner, waiting, value = (
        Learner(features, settings, Logistic, Draws(1)),
        np.ones(80, bool),
        None,
    )
    for rows in taught(learner, truth):
        assert waiting[rows].all()
        assert value is None or value[rows[0]] == pytest.approx(value[waiting].max())
        waiting[rows] = False
        value = entr(expit(learner.scores)) + entr(expit(-learner.scores))
        if similarity:
            value *= SIMILARITIES[similarity](features) @ waiting
    assert not waiting.any()


def test_a_large_pool_measures_density_against_a_sample():
    rows = querying.LARGEST_EXACT_POOL + 500
    features, _ = problem(1, rows, 2)
    pool = querying.Pool(features, np.arange(rows), Active(strategy="density"))
    similarity = 1 / (1 + cdist(features[-50:], features))
    sampled = pool.density[0, -50:] / querying.SAMPLED_NEIGHBOURS
    np.testing.assert_allclose(sampled, similarity[:, : querying.SAMPLED_NEIGHBOURS].mean(axis=1))
    np.testing.assert_allclose(sampled, similarity.mean(axis=1), rtol=0.04)


def test_one_class_at_the_start_is_queried_through_at_the_budgets_expense():
    features, _ = problem(1, 500)
    truth = (features[:, 0] > np.quantile(features[:, 0], 0.98)).astype(np.int8)
    late = 0
    for replicate in range(24):
        learner = Learner(features, Active(first=20, budget=200), Logistic, Draws(1, replicate))
        curve = Curve(learner, truth, None)
        for _ in taught(learner, truth):
            curve.mark()
            assert learner.trained == learner.labels[: learner.taught].any()
        late += not learner.labels[:20].any()
        assert len(set(learner.queried)) == 200
        assert curve.summary()["aulc"] == pytest.approx(180 * curve.summary()["mean_accuracy"])
    assert late >= 6


@pytest.mark.parametrize("holdout", [0.0, 0.3])
def test_the_area_is_the_sum_of_scikit_learns_accuracies(holdout):
    features, truth = problem(4)
    labels = (features[:, 1] + features[:, 0] > 0).astype(np.int8)
    learner = Learner(features, Active(holdout=holdout, budget=40), Logistic, Draws(1))
    curve, accuracies, scored = Curve(learner, truth, None), [], learner.scored
    for _ in taught(learner, labels):
        curve.mark()
        rows = learner.queried[: learner.taught]
        predicted = reference(features[rows], labels[rows]).predict(features[scored])
        accuracies.append(accuracy_score(truth[scored], predicted))
    summary = curve.summary()
    assert scored.sum() == (24 if holdout else 80)
    assert summary["aulc"] == pytest.approx(sum(accuracies[1:]))
    assert summary["miss_rate"] == pytest.approx(1 - recall_score(truth[scored], predicted))
    assert summary["label_accuracy"] == pytest.approx(accuracy_score(truth[rows], labels[rows]))


def test_no_held_out_row_or_copy_of_one_is_queried():
    features, truth = problem(1, 30)
    features, truth = np.tile(features, (3, 1)), np.tile(truth, 3)
    learner = Learner(features, Active(holdout=0.25, batch=7), Logistic, Draws(1))
    queried = np.concatenate(list(taught(learner, truth)))
    assert len(queried) + learner.scored.sum() == 90
    assert not set(queried % 30) & set(np.flatnonzero(learner.scored) % 30)


def test_standardising_survives_blanks_constants_and_huge_values():
    columns = [[1, np.nan, 3, 8], [0.1] * 4, [np.nan] * 4, [1e300, -1e300, 1e300, -1e300]]
    expected = [scale([1, 3, 3, 8]), [0] * 4, [0] * 4, [1, -1, 1, -1]]
    np.testing.assert_allclose(standardised(np.array(columns).T).T, expected, atol=1e-12)


def test_comparisons_agree_with_scipy_and_the_paper():
    ours, theirs = np.random.default_rng(0).standard_normal((2, 20))
    expected = stats.ttest_rel(ours, theirs, alternative="greater")
    assert paired_test(ours, theirs)[3:] == pytest.approx((expected.statistic, expected.pvalue))
    assert effectiveness(365.09, 361.83, 358.95) == pytest.approx(1.13, abs=0.01)
    assert np.isnan(effectiveness(1, 2, 3))
