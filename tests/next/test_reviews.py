"""The expert, in the simulator and in the steps of a plan."""

import numpy as np
import pytest

import labelsim
from labelsim.engine.scoring import ScoredContest

DEAR_ERRORS = {"costs.miss": 50.0, "costs.false_alarm": 10.0, "labels.methods": ["pooled"]}
FIXED = DEAR_ERRORS | {"contest.routing": "fixed", "labels.votes": 3}


def played(scenario):
    contest = ScoredContest(scenario, 0)
    return contest, contest.cost(contest.labelling.scores(contest.probabilities("pooled")))


@pytest.mark.parametrize("routing", ["fixed", "open", "adaptive"])
def test_reviews_are_charged_and_save_more_than_they_cost(plan, routing):
    settings = FIXED | {"contest.routing": routing, "tasks.count": 1500}
    _, alone = played(plan(settings))
    contest, cost = played(plan(settings | {"review": {"price": 1.0, "budget": 300}}))
    assert contest.reviews == 300 and contest.spend == pytest.approx(contest.outcome.wages + 300)
    assert cost < 0.85 * alone


def test_the_reviews_go_where_most_is_at_stake(plan):
    belief = played(plan(FIXED))[0].probabilities("pooled")[0]
    risk = np.minimum(50 * belief, 10 * (1 - belief))
    for review, count in (({"price": 4.0}, (risk > 4).sum()), ({"price": 0.0, "budget": 40}, 40)):
        reviewed = np.isfinite(played(plan(FIXED | {"review": review}))[0].labelling.verdicts[0])
        assert reviewed.sum() == count and risk[reviewed].min() >= risk[~reviewed].max()


def test_an_expert_errs_at_their_rate_and_is_asked_less_for_it(plan):
    settings = FIXED | {"tasks.count": 4000, "labels.votes": 1, "costs.miss": 10.0}
    truth = labelsim.simulate(plan(settings)).groupby("task")["truth"].first()
    log = labelsim.simulate(plan(settings | {"review": {"price": 0.0, "error_rate": 0.15}}))
    said = log.query("reviewed").groupby("task")["truth"].first()
    assert 400 < len(said) < 3000
    assert said.ne(truth[said.index]).mean() == pytest.approx(0.15, abs=0.06)


def test_a_cheap_expert_takes_work_from_the_crowd_and_a_dear_one_none(plan):
    def answers(price):
        review = {} if price is None else {"review.price": price}
        return played(plan(DEAR_ERRORS | review))[0].outcome.collected

    assert answers(0.03) < 0.5 * answers(None) and answers(100.0) == answers(None)


def test_a_run_reports_its_reviews(plan):
    results = labelsim.run(plan(FIXED | {"replicates": 2, "review.budget": 25}), jobs=1)
    assert results.summary.query("metric == 'reviews'")["mean"].tolist() == [25]


@pytest.mark.parametrize("routing", ["fixed", "adaptive"])
def test_steps_send_the_doubtful_to_review_within_the_budget(world, plan, routing):
    job, review = world(right=0.8), {"review": {"price": 0.5, "budget": 30}}
    steps = job.run(plan(FIXED | review | {"contest.routing": routing}))
    assert steps[-1].tasks["source"].eq("review").sum() == 30 and steps[-1].spend["reviews"] == 15
    for step in steps:
        to_review = step.tasks.query("action == 'review'")
        assert set(step.for_expert["task"]) == set(to_review["task"])
        assert not step.batch["task"].isin(to_review["task"]).any()
        assert to_review["votes"].ge(2).all() and to_review["probability"].between(0.02, 0.9).all()
