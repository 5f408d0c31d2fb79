"""The beliefs, the cost rule and the backlog, each against a plain reference."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from scipy.stats import norm

from labelsim.crowd.graded import LOOKS, graded
from labelsim.crowd.likelihood import EQUAL_EXPOSURE
from labelsim.crowd.online import SPREAD, Beliefs
from labelsim.crowd.stopping import worthwhile_odds
from labelsim.sim.adaptive.backlog import Backlog


def hear(beliefs, worker, tasks, answers, truth=-1):
    tasks = np.asarray(tasks, np.int32)
    truth = np.broadcast_to(truth, len(tasks)).astype(np.int8)
    beliefs.hear(worker, tasks, np.asarray(answers, float), truth)


CLASSES = softmax(norm.logpdf(LOOKS, scale=SPREAD), axis=1)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 1)), min_size=1, max_size=12), st.booleans()
)
def test_a_workers_answers_are_valued_by_bayes_rule(gold, slider):
    answers, truth = map(np.array, zip(*gold, strict=True))
    beliefs = Beliefs(1, 1, slider)
    hear(beliefs, 0, 1 + np.arange(len(gold)), answers, truth)
    types = graded(slider)
    bins = (answers[:, None] > types.edges).sum(axis=1)
    chances = (types.by_type @ CLASSES.T)[:, bins, truth]
    posterior = softmax(np.log(types.prior) + np.log(chances).sum(axis=1))
    expected = np.tensordot(posterior, types.by_type, 1)
    np.testing.assert_allclose(beliefs.workers["table"][0], expected, atol=0.01)


@pytest.mark.parametrize("gain", [0.3, 1.5, 16.0])
def test_ruling_out_ways_of_using_the_slider_leaves_a_long_record_valued_alike(gain):
    random, truth, types = np.random.default_rng(0), np.tile([0, 1], 90), graded(True)
    answers = expit(gain * random.logistic(3 * truth - 1.5))
    beliefs = Beliefs(1, 1, slider=True)
    for page in np.arange(len(truth)).reshape(-1, 9):
        hear(beliefs, 0, 5000 + page, answers[page], truth[page])
    bins = (answers[:, None] > types.edges).sum(axis=1)
    chances = (types.by_type @ CLASSES.T)[:, bins, truth]
    posterior = softmax(np.log(types.prior) + np.log(chances).sum(axis=1))
    worker = beliefs.workers[0]
    assert worker["high"] - worker["low"] < len(posterior)
    np.testing.assert_allclose(
        worker["table"], np.tensordot(posterior, types.by_type, 1), atol=0.02
    )


@pytest.mark.parametrize("slider", [False, True])
def test_the_router_says_yes_by_the_batch_fits_likelihood(slider):
    by_type = graded(slider).by_type
    yes = by_type[:, by_type.shape[1] // 2 :].sum(axis=1)
    batch = EQUAL_EXPOSURE.replies(LOOKS)[:, 1].reshape(-1, *LOOKS.shape)
    for side in (0, 1):
        expected = np.tile(batch[:, side], (len(yes) // len(batch), 1))
        np.testing.assert_allclose(yes, expected, atol=1e-5)


def test_answers_to_one_task_share_its_look():
    beliefs = Beliefs(1, 6, slider=False)
    for worker in range(6):
        hear(
            beliefs,
            worker,
            1 + 20 * worker + np.arange(20),
            np.tile([0, 1], 10),
            np.tile([0, 1], 10),
        )
        hear(beliefs, worker, [0], [1])
    said_yes = beliefs.workers["table"][:, 1]
    no, yes = CLASSES @ said_yes.prod(axis=0)
    assert beliefs.evidence[0] == pytest.approx(math.log(yes / no), abs=1e-3)
    if_independent = np.diff(np.log(said_yes @ CLASSES.T)).sum()
    assert beliefs.evidence[0] < 0.8 * if_independent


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


@given(st.lists(st.tuples(st.sampled_from([0, 1, 63, 64, 127]), st.integers(0, 6)), max_size=60))
def test_the_backlog_deals_like_a_list(requests):
    beliefs, waiting, answered = Beliefs(9, 128, slider=False), list(range(9)), set()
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


def test_a_refit_may_leave_what_was_learned_of_someone_who_has_stopped():
    beliefs, truth = Beliefs(1, 2, slider=False), np.tile([0, 1], 10)
    for worker in range(2):
        hear(beliefs, worker, range(1, 21), truth ^ (np.arange(20) < 5), truth)
    for since, relearned in ((20, [False, True]), (0, [True, True])):
        before = beliefs.workers["likelihood"].copy()
        beliefs.refit(since)
        assert (beliefs.workers["likelihood"] != before).any(axis=1).tolist() == relearned
