"""How much one person gives, how fast, and at what price."""

import itertools

import numpy as np
import pytest

import labelsim
from labelsim.engine.scoring import ScoredContest
from labelsim.planner.space import branches


@pytest.mark.parametrize(
    "routing",
    [
        {},
        {"contest.routing": "fixed"},
        {"contest.routing": "adaptive"},
        {"active": {"batch": 50}},
    ],
    ids=["open", "fixed", "adaptive", "learner"],
)
def test_nobody_gives_more_than_max_answers(scenario, routing):
    rules = {"crowd.people.max_answers": 83, "labels.votes": 3, "contest.min_trials": 0}
    table = labelsim.simulate(scenario(rules | routing))
    assert table["worker"].value_counts().max() == 83
    assert "notes" not in table.attrs


def test_a_job_beyond_the_crowd_is_refused_or_reported(scenario):
    short = {"crowd.people.max_answers": 100, "crowd.people.count": 10}
    with pytest.raises(labelsim.ScenarioError, match=r"only about 0\.889 answers"):
        scenario(short | {"contest.routing": "fixed", "labels.votes": 1})
    with pytest.raises(labelsim.ScenarioError, match="max_answers is lower"):
        labelsim.simulate(scenario(short))
    table = labelsim.simulate(scenario(short | {"contest.routing": "adaptive"}))
    assert len(table) == 1000 and "their most (max_answers)" in table.attrs["notes"][0]


def test_a_plan_leaves_out_policies_that_the_crowd_could_not_finish(scenario):
    study = scenario({"crowd.people.max_answers": 100, "plan.gold_shares": [0.1, 0.5]})
    *_, fixed = branches(study, study.tasks.count)
    policies = map(fixed.at, itertools.product(*fixed.rungs.values()))
    possible = [policy for policy in policies if policy is not None]
    most = {s: max(p.votes for p in possible if p.gold_share == s) for s in (0.1, 0.5)}
    assert most[0.5] == 5 < most[0.1] <= 9


@pytest.mark.parametrize("routing", ["fixed", "adaptive"])
def test_newcomers_finish_the_job_of_those_they_replace(scenario, routing):
    own = {"count": 3, "max_answers": 60, "replaced": True}
    crowd = {"cheap": own | {"price": 0.01}, "dear": own | {"price": 1.0}}
    study = scenario({"crowd": crowd, "contest.routing": routing, "labels.votes": 3})
    contest = ScoredContest(study, 0)
    table = contest.outcome.table
    assert not contest.outcome.notes and table.query("not gold")["task"].nunique() == 750
    spans = table.groupby("worker")["time"].agg(["min", "max", "size"])
    assert spans["size"].max() == 60 and len(spans) > 20
    assert max(((spans["min"] <= t) & (spans["max"] >= t)).sum() for t in spans["min"]) <= 6
    assert contest.probabilities("mean").shape == (1, 750)


def test_each_group_is_paid_its_own_price(scenario):
    crowd = {"novices": {"count": 10}, "experts": {"count": 3, "price": 0.5}}
    rules = {"contest.prizes": [], "contest.min_trials": 0, "costs.judgment": 0.03}
    study = scenario({"crowd": crowd, "replicates": 1} | rules)
    expert = labelsim.simulate(study)["worker"] >= 10
    spend = labelsim.run(study).summary.query("metric == 'spend'")["mean"]
    np.testing.assert_allclose(spend, 0.5 * expert.sum() + 0.03 * (~expert).sum())


def test_practice_shortens_trials_by_a_power_law_and_changes_no_answer(scenario):
    practice = {"crowd.people.speedup": 0.25, "crowd.people.practised_after": 100}
    steady, quicker = (
        labelsim.simulate(scenario(more)).set_index(["worker", "trial"])
        for more in ({"crowd.people.rank_pull": 0}, {"crowd.people.rank_pull": 0} | practice)
    )
    ratio = (quicker["duration"] / steady["duration"]).reset_index()
    np.testing.assert_allclose(ratio["duration"], ratio["trial"].clip(upper=100) ** -0.25, 1e-5)
    assert (quicker["task"] - steady["task"] == 0).all()
