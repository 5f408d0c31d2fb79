import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from labelsim.analysis.llo import CLIP, FITTED, SEPARABLE, UNIDENTIFIED, fit_llo


def fit_one(probability, truth):
    return fit_llo(np.array(probability, float), np.array(truth), np.array([0, len(truth)]))


def test_many_fits_at_once_match_scikit_learn():
    random = np.random.default_rng(1)
    sizes = random.integers(60, 400, 30)
    starts, group = np.append(0, sizes.cumsum()), np.repeat(np.arange(30), sizes)
    x = random.normal(size=len(group)) * random.uniform(0.2, 4, 30)[group]
    truth = random.random(len(x)) < expit(random.normal(0.5, 0.7, 30)[group] * x - 1)
    fit = fit_llo(expit(x), truth, starts)
    assert (fit.status == FITTED).all()
    for g in range(30):
        clipped = logit(expit(x[group == g]).clip(CLIP, 1 - CLIP))[:, None]
        peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(
            clipped, truth[group == g]
        )
        assert (fit.slope[g], fit.intercept[g]) == pytest.approx(
            (peer.coef_[0, 0], peer.intercept_[0]), abs=1e-6
        )


def test_separable_gold_gives_a_finite_increasing_fit():
    fit = fit_one([0.1, 0.3, 0.7, 0.9], [0, 0, 1, 1])
    assert fit.status[0] == SEPARABLE
    assert 0 < fit.slope[0] < 5
    assert fit.intercept[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("answers", "truth"), [([0.2, 0.6], [0, 0]), ([0.4, 0.4], [0, 1]), ([], [])]
)
def test_gold_that_identifies_nothing_leaves_answers_as_they_are(answers, truth):
    fit, given_answers = fit_one(answers, truth), np.array([0, 0.3, 1])
    assert fit.status[0] == UNIDENTIFIED
    np.testing.assert_array_equal(fit.apply(given_answers, np.zeros(3, int)), given_answers)


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.001, 0.01, 0.3, 0.5, 0.51, 0.8, 0.99, 1]), st.booleans()),
        min_size=2,
        max_size=60,
    )
)
def test_any_gold_gives_finite_probabilities_at_the_maximum(rows):
    answers, truth = map(np.array, zip(*rows, strict=True))
    fit = fit_one(answers, truth)
    moved = fit.apply(answers.astype(float), np.zeros(len(rows), int))
    assert np.isfinite(moved).all()
    if fit.status[0] == FITTED:
        assert moved.sum() == pytest.approx(truth.sum(), abs=1e-4)
