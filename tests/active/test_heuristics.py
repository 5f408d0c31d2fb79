import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelsim
from labelsim.agents.cues import NO, YES
from labelsim.agents.heuristics import FrugalTree, TakeTheBest, Tallying
from labelsim.agents.protocol import NO_FEEDBACK, TRIAL, Cohort
from labelsim.scenarios.draws import Draws


def people(model, tasks, count=1, **settings):
    return model(model.Settings(**settings), Cohort("group", count, tasks, Draws(1)))


def labels(annotators, member=0, noise=0.0, feedback=NO_FEEDBACK):
    page = np.zeros(len(annotators.tasks), TRIAL)
    page["task"], page["feedback"], page["noise"] = np.arange(len(page)), feedback, noise
    annotators.answer(member, page)
    return page["answer"] > 0.5


def random_table(seed, rows=101, columns=5):
    rng = np.random.default_rng(seed)
    cues = rng.standard_normal((rows, columns))
    return cues, cues @ rng.standard_normal(columns) + rng.standard_normal(rows) > 0.7


def ranked_votes(cues, truth):
    high = cues > np.median(cues, axis=0)
    right = (high == truth[:, None]).sum(axis=0)
    order = np.argsort(-np.maximum(right, len(truth) - right), kind="stable")
    return (high ^ (2 * right < len(truth)))[:, order], order


@given(st.integers(0, 10_000))
def test_take_the_best_reads_the_most_accurate_cue_in_view(task_set, seed):
    cues, truth = random_table(seed)
    votes, order = ranked_votes(cues, truth)
    tasks = task_set(cues, truth)
    tasks.hidden[:] = np.random.default_rng(seed).random(cues.shape) < 0.5
    tasks.hidden[:, order[-1]] = False
    first_in_view = (~tasks.hidden[:, order]).argmax(axis=1)
    assert (labels(people(TakeTheBest, tasks)) == votes[np.arange(101), first_in_view]).all()


@given(st.integers(0, 10_000))
def test_tallying_takes_the_majority_and_the_best_cue_breaks_a_tie(task_set, seed):
    cues, truth = random_table(seed)
    votes, _ = ranked_votes(cues, truth)
    tasks = task_set(cues, truth)
    assert (labels(people(Tallying, tasks)) == (votes.sum(axis=1) >= 3)).all()
    four = votes[:, :4].sum(axis=1)
    assert (
        labels(people(Tallying, tasks, cues=4)) == np.where(four == 2, votes[:, 0], four > 2)
    ).all()


def test_a_zigzag_tree_alternates_its_exits_and_skips_what_is_hidden(task_set):
    cues, truth = random_table(3, rows=401)
    votes, order = ranked_votes(cues, truth)
    first, second, third, fourth, _ = votes.T
    tasks = task_set(cues, truth)
    tree = people(FrugalTree, tasks)
    assert tree.first_choices(order.tolist()).exits[:2] == [NO, YES]
    assert (labels(tree) == first & (second | third)).all()
    tasks.hidden[:, order[2]] = True
    assert (labels(tree) == first & second).all()
    tasks.hidden[:, order[:3]] = True
    assert (labels(tree) == fourth).all()


@pytest.mark.parametrize("exits", ["zigzag", "reliable", "fitted"])
def test_a_regrown_tree_is_the_tree_of_a_table_without_the_unseen_cue(task_set, exits):
    cues, truth = random_table(3, rows=401)
    best = ranked_votes(cues, truth)[1][0]
    whole, without = (
        labels(people(FrugalTree, task_set(table, truth), exits=exits))
        for table in (cues, np.delete(cues, best, axis=1))
    )
    tasks = task_set(cues, truth)
    tasks.hidden[::2, best] = True
    regrown = labels(people(FrugalTree, tasks, exits=exits, regrows=True))
    assert (regrown == np.where(tasks.hidden[:, best], without, whole)).all()
    assert (regrown != labels(people(FrugalTree, tasks, exits=exits))).any()
    tasks.hidden[:] = True
    assert not labels(people(FrugalTree, tasks, exits=exits, regrows=True)).any()


def test_a_blank_cue_is_skipped_and_never_read_as_low(task_set):
    size = [2, 3, 4, 5, 5, 6, 7, 8, 9, np.nan]
    ratio = [0.9, 0.1, 0.8, 0.2, 0.3, 0.95, 0.9, 0.6, 0.5, 0.9]
    tasks = task_set(np.c_[size, ratio], [0, 0, 0, 0, 0, 1, 1, 1, 0, 1])
    # Size not above 5: no; else ratio above 0.7: yes.
    assert labels(people(FrugalTree, tasks)).tolist() == [0, 0, 0, 0, 0, 1, 1, 0, 0, 1]


def test_ties_and_directions(task_set):
    tasks = task_set(np.c_[[1, 2, 2, 2, 3]], [1, 1, 1, 0, 0])
    assert labels(people(TakeTheBest, tasks)).tolist() == [1, 1, 1, 1, 0]
    assert labels(people(TakeTheBest, tasks, ties="high")).tolist() == [1, 0, 0, 0, 0]
    assert labels(people(TakeTheBest, tasks, directions="high")).tolist() == [0, 0, 0, 0, 1]


def test_a_yes_no_attribute_that_is_mostly_yes_is_still_a_cue(task_set):
    truth = [0, 1, 1, 1, 1]
    assert labels(people(TakeTheBest, task_set(np.c_[truth], truth))).tolist() == truth


@pytest.mark.parametrize("flip", [False, True])
def test_shown_nothing_they_guess_the_commoner_class(task_set, flip):
    cues, truth = random_table(3)
    tasks = task_set(cues, truth ^ flip)
    tasks.hidden[:] = True
    assert (labels(people(FrugalTree, tasks)) == flip).all()


@given(st.integers(0, 10_000))
def test_fitting_and_better_splits_never_lose_to_the_best_single_cue(task_set, seed):
    cues, truth = random_table(seed)
    tasks = task_set(cues, truth)
    plain = (labels(people(TakeTheBest, tasks)) == truth).sum()
    assert (labels(people(FrugalTree, tasks, exits="fitted")) == truth).sum() >= plain
    assert (labels(people(TakeTheBest, tasks, splits="best")) == truth).sum() >= plain


def test_noise_knowledge_and_prevalence_each_move_the_answers(task_set):
    tasks = task_set(*random_table(1, rows=401))
    noise = np.random.default_rng(0).standard_normal(401)
    oracle = labels(people(TakeTheBest, tasks), noise=noise)
    assert (oracle == labels(people(TakeTheBest, tasks), feedback=0)).all()
    # Two standard normals of equal weight differ in sign from one of them a quarter of the time.
    flipped = labels(people(TakeTheBest, tasks, noise=1.0), noise=noise) != oracle
    assert flipped.mean() == pytest.approx(0.25, abs=0.06)
    partial = people(TakeTheBest, tasks, count=60, knows=0.4)
    assert len({labels(partial, member).tobytes() for member in range(60)}) > 2
    adapting = people(TakeTheBest, tasks, count=2, prevalence_weight=0.4)
    adapting.tell(0, 0.9)
    assert labels(adapting, 0).mean() > 0.7 > 0.2 > labels(adapting, 1, feedback=0).mean()


def test_tasks_without_attributes_are_refused():
    scenario = labelsim.load_scenario("feedback-prevalence", {"crowd.people.model": "tallying"})
    with pytest.raises(labelsim.ScenarioError, match=r"crowd\.people.*tasks\.table"):
        labelsim.simulate(scenario)
