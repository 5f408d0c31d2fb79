"""A plan that starts from its pilot's answers, and the share of tasks that it flags."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelsim
from labelsim.analysis.metrics import decide, lowered
from labelsim.engine.scoring import ScoredContest

PILOT = {"count": 90, "prevalence": 0.3, "votes": 3}
PILOTED = {
    "pilot": PILOT,
    "contest.response": "binary",
    "plan.responses": ["binary"],
    "plan.methods": None,
    "plan.gold_shares": [0.0],
    "plan.contests": 40,
    "plan.votes": [3],
    "plan.max_miss_rate": 0.05,
    "costs.miss": 2.0,
    "crowd.people": {"count": 20, "sensitivity": 2.0, "sensitivity_spread": 0.3, "misleading": 0.0},
    "plan.assurance": 0.95,
}


@pytest.fixture(scope="module")
def found(small):
    return labelsim.plan(small(PILOTED), jobs=1)


@pytest.fixture(scope="module")
def logs(found):
    """A simulated pilot's answers with their truths, and those of the job."""
    table = ScoredContest(found.scenario, 0).table
    pilot, job = table[table["gold"]], table[~table["gold"]]
    return pilot[["task", "worker", "label", "truth"]], job[["task", "worker", "label"]]


@given(st.lists(st.integers(0, 10), min_size=1, max_size=20), st.integers(0, 20))
def test_the_likeliest_tasks_are_flagged_up_to_the_share_and_equals_fare_alike(tenths, wanted):
    probability, wanted = np.array(tenths) / 10, min(wanted, len(tenths))
    flagged = decide(probability, lowered(0.75, wanted / len(tenths), probability))
    expected = [own > 7 or sum(other >= own for other in tenths) <= wanted for own in tenths]
    assert flagged.tolist() == expected


@pytest.mark.parametrize("routing", ["fixed", "adaptive", "open"])
def test_a_pilots_answers_are_gold_that_costs_nothing(small, routing):
    settings = {"contest.routing": routing, "gold.share": 0.0, "pilot": PILOT | {"reuse": True}}
    contest = ScoredContest(small(settings), 0)
    pilot = contest.table[contest.table["gold"]].groupby("task")
    assert pilot["worker"].nunique().tolist() == [3] * 90 and pilot["truth"].first().sum() == 27
    assert contest.spend == pytest.approx(0.05 * contest.outcome.collected)
    assert not labelsim.simulate(contest.scenario)["gold"].any()


def test_a_fit_records_its_pilot_and_only_a_plan_reuses_it(logs, found):
    twin = labelsim.fit(logs[0])
    assert twin.pilot.model_dump(exclude_none=True) == PILOT
    assert not ScoredContest(twin, 0).table["gold"].any() and found.scenario.pilot.reuse


def test_a_limit_is_kept_by_flagging_a_share_and_run_and_next_flag_it(found, logs):
    plan, said = found.scenario, " ".join(found.findings)
    assert found.limits_met and plan.threshold == 0.5 and plan.labels.flagged_share > 0.3
    assert "Keep the pilot's answers" in said and "The limits are dear" in said
    rows = labelsim.run(plan, jobs=1).replicates.query("stage == 'crowd' and metric == 'cost'")
    np.testing.assert_allclose(rows["value"], found.column("recommended", "cost"))

    step = labelsim.next_batch(logs[1:] + logs[:1], tasks=range(200), plan=plan)
    first = found.chosen.iloc[0]
    flagged = first["positives"] - first["misses"] + first["false_alarms"]
    assert step.done and step.tasks["label"].sum() == pytest.approx(flagged, abs=4)
    assert step.spend.sum() == pytest.approx(200 * 3 * 0.05) == first["spend"]


def test_without_the_pilots_answers_next_flags_the_share_planned_for_that(found, logs):
    assert found.without_pilot["limits_held"].mean() >= 0.95
    assert found.scenario.pilot.flagged_without >= found.policy.flagged
    shares = {"labels.flagged_share": 0.0, "pilot.flagged_without": 1.0}
    given = {"tasks": range(200), "plan": found.scenario, "overrides": shares}
    alone = labelsim.next_batch(logs[1], **given)
    assert alone.tasks["label"].all() and "Give the pilot's log too" in " ".join(alone.warnings)
    assert labelsim.next_batch(pd.concat(logs), **given).tasks["label"].mean() < 0.5


def test_less_assurance_costs_less(small, found):
    bolder = labelsim.plan(small(PILOTED | {"plan.assurance": 0.5}), jobs=1)
    assert bolder.limits_met and bolder.policy.flagged < found.policy.flagged


def test_a_job_begins_from_a_pilot_that_has_tasks_without_a_truth_too(found, logs, tmp_path):
    pilot, job = logs
    whole = pd.concat([pilot, job.assign(task=job["task"] + 1000, label=1)])
    given = {"tasks": range(200), "plan": found.scenario}
    first = labelsim.next_batch([whole, tmp_path / "answers.csv"], **given)
    assert len(first.batch) == 200 and first.spend.sum() == 0
    ours, plain = (labelsim.next_batch([own, job], **given) for own in (whole, pilot))
    pd.testing.assert_frame_equal(ours.tasks, plain.tasks)
    assert ours.spend.equals(plain.spend)
