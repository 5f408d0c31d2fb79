"""Steps of a plan, on simulated answers."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import labelsim
from labelsim.crowd.answers import index_log
from labelsim.crowd.staffing import first_free
from labelsim.engine.scoring import Labelling
from labelsim.report.next import CrowdDrift, StreamDrift
from labelsim.scenarios.draws import Draws
from labelsim.sim.contest import play_contest
from labelsim.sim.tasks import synthetic_tasks

FIXED = {"contest.routing": "fixed", "labels.votes": 3}


def assert_same(one, other):
    for name in ("tasks", "workers", "batch", "for_expert"):
        assert_frame_equal(getattr(one, name), getattr(other, name))
    assert (one.findings, one.warnings) == (other.findings, other.warnings)


@pytest.fixture(scope="module")
def begun(world):
    job = world()
    job.answer(job.gold["task"], 5)
    job.answer(job.tasks[:250], job.random.integers(1, 5, 250))
    return job


def test_a_contest_played_by_steps_has_the_simulated_routers_quality_and_spend(plan):
    stepped = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/stepping.py"))
    scenario, results = (
        plan({"gold.share": 0.3, "contest.hours": 0.0, "crowd.people.count": 20}),
        [],
    )
    for router in (None, stepped["BatchByBatch"]):
        results.append([])
        for draws in (Draws(scenario.seed, replicate) for replicate in range(2)):
            tasks = synthetic_tasks(scenario, draws)
            outcome = play_contest(scenario, tasks, draws, router)
            table = outcome.table.drop_duplicates(["task", "worker"])
            labelling = Labelling(scenario, table, tasks, draws)
            scores = labelling.scores(labelling.probabilities("pooled", labelling.crowds))
            results[-1].append((outcome.wages, scores["brier"]))
    (spend, brier), (our_spend, our_brier) = np.mean(results, axis=1)
    assert our_spend == pytest.approx(spend, rel=0.15)
    assert our_brier == pytest.approx(brier, abs=0.015)


@pytest.mark.parametrize("content", [None, "", "task,worker,label\n", "[]"])
def test_an_empty_log_asks_about_every_task(plan, tmp_path, content):
    path = tmp_path / ("log.json" if content == "[]" else "log.csv")
    if content is not None:
        path.write_text(content)
    first = labelsim.next_batch(None, tasks=[3, 1, 2], plan=plan())
    assert first.tasks["action"].eq("ask").all() and not first.done
    assert sorted(first.batch["task"]) == [1, 2, 3]
    for log in (path, pd.DataFrame(), []):
        assert_same(labelsim.next_batch(log, tasks=[1, 2, 3], plan=plan()), first)


def test_a_missing_file_among_several_is_refused(begun, plan, tmp_path):
    with pytest.raises(labelsim.InputError, match="does not exist"):
        labelsim.next_batch([begun.log, tmp_path / "typo.csv"], tasks=begun.tasks, plan=plan())


def test_order_files_and_copies_change_nothing(begun, plan, tmp_path):
    log = begun.log.sample(frac=1, random_state=1)
    (tmp_path / "empty.csv").touch()
    parts = [log[600:], tmp_path / "empty.csv", log[:600], log[:600]]
    again = labelsim.next_batch(parts, tasks=begun.tasks[::-1], plan=plan(), gold=begun.gold[::-1])
    assert_same(again, begun.step(plan()))


@pytest.mark.parametrize("method", ["pooled", "dawid-skene"])
def test_labels_are_those_of_aggregate(begun, plan, method):
    reviews = begun.truth[begun.tasks[245:255]]
    step = begun.step(plan({"costs.miss": 10.0, "labels.methods": [method]}), reviews=reviews)
    labels = labelsim.aggregate(begun.log, method, miss_cost=10, gold=begun.gold, reviews=reviews)
    answered = step.tasks.query("votes > 0").drop(columns="action").reset_index(drop=True)
    assert_frame_equal(answered, labels.query("source != 'gold'").reset_index(drop=True), atol=1e-4)
    assert step.tasks["task"].tolist() == sorted(begun.tasks)
    reviewed = step.tasks.set_index("task").loc[reviews.index]
    assert reviewed["label"].eq(reviews).all() and reviewed["action"].eq("settled").all()


def test_what_has_not_come_back_is_asked_first_and_doubt_is_asked_again(begun, plan):
    step = begun.step(plan({"gold.share": 0.0}))
    assert set(step.batch["task"][:50]) == set(begun.tasks[250:])
    assert set(step.batch["task"]) == set(step.tasks.query("action == 'ask'")["task"])
    said = begun.log.groupby("task")["label"].agg(["size", "mean"])
    action = step.tasks.set_index("task")["action"]
    assert action.reindex(said.query("mean == 0.5").index).dropna().eq("ask").all()
    unanimous = said.query("size == 4 and mean == 0").index
    assert action.reindex(unanimous).dropna().eq("settled").all()


@pytest.mark.parametrize("routing", ["fixed", "open"])
def test_fixed_and_open_plans_buy_their_votes_though_batches_come_back_in_part(
    world, plan, routing
):
    job, votes = world(), plan(FIXED | {"contest.routing": routing})
    job.answer(job.step(votes).batch["task"][:100], 2)
    second, last = job.run(votes)
    assert set(second.batch["answers_wanted"]) == {1, 3}
    assert last.tasks["votes"].eq(3).all() and last.batch.empty
    assert last.spend["answers"] == pytest.approx(0.02 * len(job.log))


def test_an_adaptive_plan_ends_with_good_labels_from_few_answers(world, plan):
    job = world()
    last = job.run(plan())[-1].tasks.set_index("task")
    assert last["action"].eq("settled").all() and last["votes"].mean() < 5.5
    assert last["label"].eq(job.truth[last.index]).mean() > 0.95


@pytest.mark.parametrize(("people", "planned"), [(1, 1), (3, 3), (3, 75), (4, 75)])
def test_a_plan_ends_when_too_few_people_are_left(world, plan, people, planned):
    last = world(people=people, right=0.9).run(plan({"crowd.people.count": planned}))[-1]
    assert "everyone has answered" in last.findings[0]
    assert last.batch.empty and last.tasks["action"].eq("settled").all()


def test_a_last_few_tasks_with_little_at_stake_get_no_further_batch(world, plan, monkeypatch):
    job = world(tasks=1000, people=20, right=0.8)
    job.answer(job.gold["task"], 5)
    job.answer(job.tasks[2:], 5)
    job.answer(job.tasks[:1])
    sure = plan({"labels.votes": 5, "adaptive.confidence": 0.999, "gold.share": 0.0})
    assert job.step(sure).batch["task"].tolist() == job.tasks[1:2]
    monkeypatch.setattr("labelsim.workflows.next.decisions.LAST_TASKS", 0)
    assert set(job.step(sure).batch["task"]) == set(job.tasks[:2])


def test_a_log_that_has_none_of_the_listed_tasks_is_warned_of(begun, plan):
    assert "that the list lacks" in begun.step(plan(), tasks=["a", "b"]).warnings[0]


def test_a_team_that_has_answered_everything_ends_a_plan_made_for_more(world, plan):
    job = world(people=3)
    job.answer(job.tasks, 3)
    assert job.step(plan(FIXED | {"labels.votes": 5})).done


def test_one_early_worker_does_not_end_the_job_until_they_meet_tasks_again(world, plan):
    job = world(people=1)
    job.answer(job.tasks)
    step = job.step(plan(FIXED))
    assert not step.done and "only new people" in step.notes[-1]
    job.met.clear()
    job.answer(job.tasks)
    assert job.step(plan(FIXED)).done


@pytest.mark.parametrize("settings", [{}, FIXED, {"review": {"price": 0.1}}])
def test_the_budget_is_kept_and_reaches_every_task(world, plan, settings):
    last = world().run(plan(settings | {"plan.budget": 10.0}))[-1]
    assert 9.8 < last.spend.sum() <= 10 + 1e-9 and "budget is spent" in last.findings[0]
    assert last.tasks["votes"].min() >= 1


def test_gold_is_mixed_in_as_planned_and_cannot_be_told_apart(world, plan):
    job = world(gold=300)
    tasks = pd.DataFrame({"task": job.tasks, "image": [f"{task}.png" for task in job.tasks]})
    gold = job.gold.assign(image=job.gold["task"] + ".png", remark="easy")
    votes = plan(FIXED | {"gold.share": 0.25, "gold.prevalence": 0.3})
    batch = job.step(votes, tasks=tasks, gold=gold).batch
    assert list(batch) == ["task", "image", "answers_wanted"] and batch["task"].is_unique
    assert batch["image"].eq(batch["task"] + ".png").all() and batch["answers_wanted"].eq(3).all()
    is_gold = batch["task"].isin(gold["task"])
    assert is_gold.sum() == 100 and 30 < is_gold[:200].sum() < 70
    assert job.truth[batch["task"][is_gold]].sum() == 30

    together = pd.concat([tasks, gold.drop(columns="remark")])
    assert_frame_equal(labelsim.next_batch(None, tasks=together, plan=votes).batch, batch)
    job.answer(batch["task"][is_gold])
    later = job.step(votes, tasks=tasks, gold=gold, size=200).batch
    assert len(later) == 200 and later["task"].isin(gold["task"]).sum() == 50
    assert not later["task"].isin(batch["task"][is_gold]).any()


def test_gold_with_nothing_to_show_is_left_out(world, plan):
    job = world()
    tasks = pd.DataFrame({"task": job.tasks + job.gold["task"][:10].tolist(), "text": "words"})
    step = job.step(plan(), tasks=tasks)
    assert len(step.batch) == 310 and step.batch["text"].notna().all()
    assert any("50 gold tasks with nothing under 'text'" in note for note in step.notes)


def test_weak_people_rest_and_careless_ones_are_removed(world, plan):
    job = world(gold=600, people=12, right=[0.98] * 3 + [0.72] * 7 + [0.5] * 2)
    job.answer(job.gold["task"], 12)
    actions = job.step(plan({"adaptive.best_share": 0.2})).workers.set_index("worker")["action"]
    assert actions[job.right.index].tolist() == ["ask"] * 3 + ["rest"] * 7 + ["remove"] * 2
    strict = job.step(plan(FIXED | {"contest.min_score": 0.9})).workers.set_index("worker")
    assert strict["action"][job.right.index].tolist() == ["ask"] * 3 + ["remove"] * 9


def test_a_pass_mark_that_nobody_reaches_does_not_end_the_job(world, plan):
    job = world(right=0.75)
    job.answer(job.gold["task"], 15)
    job.answer(job.tasks)
    step = job.step(plan({"contest.min_score": 1.0}))
    assert step.workers["action"].eq("remove").all() and not step.done


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 4)), min_size=1), st.randoms())
def test_the_first_free_worker_is_found_as_by_a_search(pairs, random):
    answers = index_log(pd.DataFrame(pairs, columns=["task", "worker"]).assign(label=1)).answers
    ranking = random.sample(range(answers.workers), random.randint(0, answers.workers))
    expected = [
        next((n for n, worker in enumerate(ranking) if worker not in met), len(ranking))
        for met in np.split(answers.worker, answers.starts[1:-1])
    ]
    assert first_free(answers, np.array(ranking, int)).tolist() == expected


def test_without_gold_an_expert_starts_with_likely_positives(world, plan):
    job = world(tasks=600, gold=0, prevalence=0.05, right=0.9)
    job.answer(job.tasks, 3)
    step = job.step(plan())
    assert "no gold" in step.findings[0] and step.for_expert["truth"].eq("").all()
    truths = job.truth[step.for_expert["task"]]
    assert len(truths) == 60 and 15 < truths.sum() < 45
    assert job.step(plan(), reviews=truths).for_expert.empty


@pytest.mark.parametrize(
    ("real", "kinds"),
    [
        ({}, set()),
        ({"tasks.prevalence": 0.4}, {StreamDrift}),
        ({"crowd.people.sensitivity": 1.0}, {CrowdDrift}),
    ],
)
def test_drift_is_told_by_its_kind(plan, real, kinds):
    planned = FIXED | {"tasks.prevalence": 0.1, "tasks.count": 1500, "gold.share": 0.3}
    planned |= {"crowd.people.sensitivity": 3.0, "contest.hours": 0.0}
    log = labelsim.simulate(plan(planned | real))
    step = labelsim.next_batch(log, tasks=range(1500), plan=plan(planned))
    assert set(map(type, step.warnings)) == kinds


@pytest.mark.parametrize(
    ("tasks", "fault"),
    [
        ([], "has no tasks"),
        (pd.DataFrame({"image": ["a"]}), "needs a column called task"),
        (pd.DataFrame({"task": ["a", "a"], "text": ["x", "y"]}), "listed twice"),
        (pd.DataFrame({"task": ["a", ""], "text": ["x", "y"]}), "names no task"),
    ],
)
def test_a_faulty_list_of_tasks_is_refused(plan, tasks, fault):
    with pytest.raises(labelsim.InputError, match=fault):
        labelsim.next_batch(None, tasks=tasks, plan=plan())


def test_a_log_in_which_nobody_has_met_a_positive_yet():
    log = pd.DataFrame({"task": range(20), "worker": "w", "label": "normal"})
    given = {"tasks": list(range(100)), "plan": "adaptive", "positive": "blast"}
    step = labelsim.next_batch(log, **given)
    assert step.tasks["votes"].sum() == 20 and not step.done
    assert not step.tasks.query("votes > 0")["label"].any()
    with pytest.raises(labelsim.InputError, match="no class 'blast'"):
        labelsim.next_batch(log.assign(label=["normal", "blsat"] * 10), **given)
