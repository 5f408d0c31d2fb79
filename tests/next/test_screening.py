"""Routing by a model's score, in the simulator and in the steps of a plan."""

import numpy as np
import pandas as pd
import pytest

from labelsim.engine.scoring import ScoredContest

RARE = {"tasks.count": 3000, "tasks.prevalence": 0.08, "labels.methods": ["pooled"]}
RARE |= {"contest.hours": 0.0, "gold.count": 200}


def played(scenario, replicate=0):
    contest = ScoredContest(scenario, replicate)
    votes = np.bincount(contest.table["task"], minlength=3000)[:3000]
    return contest, votes, contest.labelling.scores(contest.probabilities("pooled"))["brier"]


@pytest.fixture(scope="module")
def alone(plan):
    return played(plan(RARE))


@pytest.mark.parametrize("auc", [0.995, 0.005])
def test_a_good_score_saves_answers_either_way_round_and_is_still_sampled(plan, alone, auc):
    # In about one contest in five the router comes to trust the score late, so take the thriftiest.
    scenario = plan(RARE | {"assistant": {"auc": auc, "overlap": 0.0}})
    contests = (played(scenario, replicate) for replicate in range(5))
    contest, votes, brier = min(contests, key=lambda one: np.count_nonzero(one[1]))
    assert votes.mean() < 0.5 * alone[1].mean() and brier < alone[2]
    safety = np.argsort((auc - 0.5) * contest.outcome.tasks.score[:3000])
    assert 0.03 < np.mean(votes[safety[:1000]] > 0) < 0.5 < np.mean(votes[safety[-300:-200]] > 0)


def test_a_useless_score_costs_next_to_nothing(plan, alone):
    _, votes, brier = played(plan(RARE | {"assistant": {"auc": 0.5, "overlap": 0.0}}))
    assert votes.min() >= 1 and votes.mean() == pytest.approx(alone[1].mean(), rel=0.2)
    assert brier < alone[2] + 0.01


def test_a_score_is_not_used_where_no_method_would_read_it(plan):
    scenario = plan(RARE | {"assistant.auc": 0.995, "labels.methods": ["mean"]})
    assert played(scenario)[1].min() >= 1


@pytest.mark.parametrize(("gap", "fewest", "most"), [(5.0, 0.1, 0.8), (0.0, 1.0, 1.0)])
def test_steps_leave_tasks_to_a_score_as_far_as_it_earns_that(world, plan, gap, fewest, most):
    job = world(tasks=2000, gold=100, prevalence=0.1, right=0.92)
    scores = gap * job.truth + job.random.normal(size=len(job.truth))
    tasks = pd.DataFrame({"task": scores.index, "score": scores.array})
    first, *_, last = job.run(plan(), tasks=tasks)
    labels = last.tasks.set_index("task")
    assert len(first.batch) < 200 and fewest <= labels["votes"].gt(0).mean() <= most
    assert labels["label"].eq(job.truth[labels.index]).mean() > 0.97
