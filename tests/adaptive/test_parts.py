"""The beliefs, the cost rule and the backlog, each against a plain reference."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from scipy.stats import multivariate_normal

from labelsim.sim.adaptive.backlog import Backlog
from labelsim.sim.adaptive.beliefs import Beliefs
from labelsim.sim.adaptive.stopping import worthwhile_odds


def hear(beliefs, worker, tasks, answers, truth=-1):
    tasks = np.asarray(tasks, np.int32)
    truth = np.broadcast_to(truth, len(tasks)).astype(np.int8)
    beliefs.hear(worker, tasks, np.asarray(answers, float), truth)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 1)), min_size=1, max_size=60), st.booleans()
)
def test_a_workers_answers_are_valued_by_bayes_rule(gold, slider):
    answers, truth = map(np.array, zip(*gold, strict=True))
    beliefs = Beliefs(1, 1, slider)
    hear(beliefs, 0, 1 + np.arange(len(gold)), answers, truth)
    kinds = beliefs.kinds
    bins = (answers[:, None] > kinds.edges).sum(axis=1)
    posterior = softmax(np.log(kinds.prior) + np.log(kinds.answers[truth, bins]).sum(axis=0))
    no, yes = kinds.answers @ posterior
    assert no.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(beliefs.ratios[0], np.log(yes / no), atol=2e-3)


def test_shared_errors_are_discounted_as_in_a_normal_model():
    beliefs = Beliefs(1, 3, slider=True)
    for worker, answer in enumerate([0.99, 0.3, 0.9]):
        hear(beliefs, worker, range(1, 21), np.tile([0.2, 0.999], 10), np.tile([0, 1], 10))
        hear(beliefs, worker, [0], [answer])
    ratios = beliefs.ratios[beliefs.rows["worker"][:3], beliefs.rows["bin"][:3]]
    skill = np.sqrt(beliefs.workers["information"])
    covariance = beliefs.shared_error * np.outer(skill, skill)
    np.fill_diagonal(covariance, 1)
    yes, no = (
        multivariate_normal(side * skill, covariance).logpdf(ratios / skill) for side in (0.5, -0.5)
    )
    assert beliefs.evidence[0] == pytest.approx(yes - no)
    assert abs(beliefs.evidence[0] - ratios.sum()) > 0.1


def test_someone_who_answers_in_reverse_is_read_in_reverse():
    beliefs = Beliefs(1, 1, slider=False)
    truth = np.tile([0, 1], 30)
    hear(beliefs, 0, range(1, 61), 1 - truth, truth)
    hear(beliefs, 0, [0], [0])
    assert beliefs.probability[0] > 0.6


@pytest.mark.parametrize(("miss", "judgment"), [(1.0, 0.02), (20.0, 0.02), (1.0, 0.002)])
def test_the_cost_rule_agrees_with_exact_recursion(scenario, miss, judgment):
    priced = scenario({"costs.miss": miss, "costs.judgment": judgment, "gold.share": 0.5})
    step = math.log(0.8 / 0.2)

    @cache
    def costs(odds, left):
        """Of settling now, and of buying another answer."""
        positive = expit(odds)
        settle = min(miss * positive, 1 - positive)
        if not left:
            return settle, math.inf
        yes = 0.8 * positive + 0.2 * (1 - positive)
        up, down = (min(costs(round(odds + move, 9), left - 1)) for move in (step, -step))
        return settle, 2 * judgment + yes * up + (1 - yes) * down

    grid = logit(priced.threshold) + np.linspace(-8, 8, 321)
    worthwhile = [odds for odds in grid if np.argmin(costs(odds, 8))]
    found = worthwhile_odds(priced, np.array([[0.8, 0.2], [0.2, 0.8]]))
    assert found == pytest.approx((min(worthwhile), max(worthwhile)), abs=0.25)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), max_size=60))
def test_the_backlog_deals_like_a_list(requests):
    beliefs, waiting, answered = Beliefs(9, 4, slider=False), list(range(9)), set()
    backlog = Backlog(beliefs)
    backlog.add(np.arange(9))
    for worker, count in requests:
        eligible = [task for task in waiting if (task, worker) not in answered]
        assert backlog.holds_work_for(worker) == bool(eligible)
        page = backlog.take(worker, count)
        assert page.tolist() == eligible[:count]
        if len(page):
            hear(beliefs, worker, page, np.ones(len(page)))
            answered.update((task, worker) for task in page)
            again = page[page % 3 > 0]
            backlog.add(again)
            waiting = [task for task in waiting if task not in page] + again.tolist()
        assert backlog.waiting == len(waiting)
