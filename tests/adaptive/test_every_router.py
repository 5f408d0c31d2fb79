"""What every routing policy must do, the example's included."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import simpy
from hypothesis import given, settings
from hypothesis import strategies as st

from labelsim.scenarios.draws import Draws
from labelsim.sim import contest, state
from labelsim.sim.routing import ROUTERS, Platform
from labelsim.sim.tasks import synthetic_tasks

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_router.py"
POLICIES = {name: ROUTERS[name] for name in ROUTERS.names()}
POLICIES["example"] = runpy.run_path(str(EXAMPLE))["BestOfThree"]

every_policy = pytest.mark.parametrize("policy", POLICIES.values(), ids=list(POLICIES))


@every_policy
@settings(max_examples=30)
@given(
    tasks=st.integers(1, 120),
    people=st.integers(1, 25),
    votes=st.integers(3, 9),
    gold=st.sampled_from([0.0, 0.05, 0.333, 0.9]),
    prevalence=st.sampled_from([0.0, 0.02, 0.5, 1.0]),
    response=st.sampled_from(["binary", "probability"]),
    batch=st.sampled_from([1, 30, 2000]),
    hours=st.sampled_from([0.0, 24.0]),
)
def test_every_task_is_answered_once_a_person_and_the_contest_ends(
    scenario, play, policy, tasks, people, votes, gold, prevalence, response, batch, hours
):
    drawn = {
        "tasks.count": tasks,
        "tasks.prevalence": prevalence,
        "crowd.people.count": people,
        "labels.votes": votes,
        "gold.share": gold,
        "contest.response": response,
        "contest.batch": batch,
        "contest.hours": hours,
    }
    outcome, router = play(scenario(drawn), policy=policy)
    production = outcome.table[~outcome.table["gold"]]
    answers = np.bincount(production["task"], minlength=tasks)
    assert answers.min() >= 1 and answers.max() <= votes
    assert not production.duplicated(["task", "worker"]).any()
    assert people < votes or not router.wanting


@every_policy
def test_production_truth_changes_nothing(scenario, policy, monkeypatch):
    small, draws = scenario({"tasks.count": 150}), Draws(3)
    tasks = synthetic_tasks(small, draws)
    seen = contest.play_contest(small, tasks, draws, policy).table

    # People perceive the real tasks, while the platform is told a false truth and prevalence.
    truth, recruit = tasks.truth.copy(), state.recruit
    truth[:150] = np.random.default_rng(0).integers(2, size=150)
    monkeypatch.setattr(state, "recruit", lambda s, _, *rest: recruit(s, tasks, *rest))
    misled = scenario({"tasks.count": 150, "tasks.prevalence": 0.7})
    blind = contest.play_contest(misled, replace(tasks, truth=truth), draws, policy).table
    assert not seen["truth"].equals(blind["truth"])
    pd.testing.assert_frame_equal(seen.drop(columns="truth"), blind.drop(columns="truth"))


@pytest.mark.parametrize("name", ["fixed", "adaptive"])
def test_only_the_latest_round_of_queued_tasks_is_dealt(scenario, name):
    policy, random = ROUTERS[name], np.random.default_rng(0)
    router = policy(Platform(scenario(), 200, 12, Draws(1), simpy.Environment()), queue_all=False)
    assert not router.wanting
    for queued in random.permutation(200).reshape(-1, 10):
        router.queue(queued)
        dealt = set()
        for worker in np.tile(np.arange(12), 30).tolist():
            page = np.array(router.deal(worker, 4) if router.wanting else [], np.int32)
            assert len(page) <= 4
            if len(page):
                answers = np.where(page % 2, 0.9, 0.1)
                router.observe(worker, page, answers, np.full(len(page), -1, np.int8))
                dealt.update(page.tolist())
        assert dealt == set(queued) and not router.wanting
