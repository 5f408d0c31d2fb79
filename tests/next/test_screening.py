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
    """The votes a task and the Brier score without a score, over several contests."""
    contests = (played(plan(RARE), replicate) for replicate in range(5))
    return np.mean([(votes.mean(), brier) for _, votes, brier in contests], axis=0)


@pytest.mark.parametrize("auc", [0.995, 0.005])
def test_a_good_score_saves_answers_either_way_round_and_is_still_sampled(plan, alone, auc):
    scenario, found = plan(RARE | {"assistant": {"auc": auc, "overlap": 0.0}}), []
    for replicate in range(5):
        contest, votes, brier = played(scenario, replicate)
        answered = votes[np.argsort((auc - 0.5) * contest.outcome.tasks.score[:3000])] > 0
        found.append((votes.mean(), brier, answered[:300].mean(), answered[-300:].mean()))
    votes, brier, safest, likeliest = np.mean(found, axis=0)
    assert votes < 0.5 * alone[0] and brier < alone[1]
    assert 0.03 < safest < 0.5 < likeliest


def test_a_useless_score_costs_next_to_nothing(plan, alone):
    _, votes, brier = played(plan(RARE | {"assistant": {"auc": 0.5, "overlap": 0.0}}))
    assert votes.min() >= 1 and votes.mean() == pytest.approx(alone[0], rel=0.2)
    assert brier < alone[1] + 0.01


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
