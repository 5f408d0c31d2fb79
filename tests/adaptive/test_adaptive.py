"""Adaptive routing in whole contests."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelsim
from labelsim.analysis.metrics import score
from labelsim.sim.adaptive import AdaptiveVotes


def crowd_means(scenario):
    summary = labelsim.run(scenario, jobs=1).summary
    return summary[summary["stage"] == "crowd"].set_index("metric")["mean"]


@pytest.fixture(scope="module")
def pooled_over(scenario, play):
    """The router's probabilities, the truth and the votes of every task in several contests."""

    def gather(settings=None, contests=6):
        played = [play(scenario(settings), replicate) for replicate in range(contests)]
        parts = [
            (
                router.beliefs.probability,
                outcome.tasks.truth[: outcome.tasks.production],
                router.beliefs.votes,
            )
            for outcome, router in played
        ]
        return map(np.concatenate, zip(*parts, strict=True))

    return gather


def test_three_answers_a_task_match_the_papers_nine(scenario):
    routed = {"adaptive.confidence": 0.94, "labels.methods": ["pooled"], "replicates": 30}
    ours = crowd_means(scenario(routed))
    paper = {"contest.routing": "open", "labels.methods": ["worker-crowd-llo"], "replicates": 30}
    theirs = crowd_means(scenario(paper | {"labels.sizes": [9]}))
    errors = ["miss_rate", "false_alarm_rate"]
    assert ours[errors].sum() <= theirs[errors].sum()
    assert ours["judgments_per_task"] <= 3 and ours["ece"] < 0.03
    assert ours["cost"] < theirs["cost"] / 3


@pytest.mark.parametrize("response", ["binary", "probability"])
def test_running_probabilities_are_calibrated_at_the_stop(pooled_over, response):
    probability, truth, votes = pooled_over({"contest.response": response}, contests=60)
    assert score(probability, truth)["ece"] < 0.02
    settled = votes < 9
    assert np.maximum(probability, 1 - probability)[settled].min() >= 0.93
    assert np.mean((probability > 0.5) == truth, where=settled) >= 0.93


@pytest.mark.parametrize("stop", ["confidence", "cost"])
def test_a_rare_stream_is_not_closed_by_its_prevalence(pooled_over, stop):
    probability, truth, votes = pooled_over({"tasks.prevalence": 0.02, "adaptive.stop": stop}, 60)
    assert votes.min() >= 1 and votes[truth == 1].mean() > votes[truth == 0].mean()
    assert np.mean(probability[truth == 1] > 0.5) > 0.65


@pytest.mark.parametrize("stop", ["confidence", "cost"])
def test_dear_misses_buy_more_answers_for_negatives(pooled_over, stop):
    spent = []
    for miss in (1.0, 50.0):
        _, truth, votes = pooled_over({"costs.miss": miss, "adaptive.stop": stop}, 3)
        spent.append(votes[truth == 0].mean())
    assert spent[1] > 1.2 * spent[0]


@pytest.mark.parametrize(
    ("fewer", "more"),
    [
        ({"adaptive.confidence": 0.8}, {"adaptive.confidence": 0.99}),
        ({"adaptive.best_share": 0.1}, {"adaptive.best_share": 1.0}),
        (
            {"adaptive.stop": "cost", "costs.judgment": 0.2},
            {"adaptive.stop": "cost", "costs.judgment": 0.001},
        ),
    ],
)
def test_each_setting_moves_the_answers_bought(pooled_over, fewer, more):
    (*_, few), (*_, many) = pooled_over(fewer, 20), pooled_over(more, 20)
    assert many.mean() > 1.2 * few.mean()


@pytest.mark.parametrize("gold", [0.333, 0.0])
def test_the_work_goes_to_good_people(scenario, play, gold):
    crowd = {
        "good": {"count": 20, "sensitivity": 3.0, "sensitivity_spread": 0.0},
        "careless": {"count": 40, "sensitivity": 0.0, "sensitivity_spread": 0.0},
    }
    mixed, shares = scenario({"crowd": crowd, "gold.share": gold}), []
    for replicate in range(20):
        outcome, _ = play(mixed, replicate)
        good = [person.worker for person in outcome.people if person.group == "good"]
        shares.append(outcome.table["worker"].isin(good).mean())
    assert np.mean(shares) > 0.65


def test_gold_shows_how_far_errors_are_shared(scenario, play):
    for difficulty in (0.05, 0.35):
        crowd = scenario({"crowd.people.difficulty": difficulty, "gold.count": 200})
        found = [play(crowd, replicate)[1].beliefs.spread for replicate in range(24)]
        assert np.mean(found) / 2 == pytest.approx(difficulty, abs=0.08)


def test_a_deadline_that_allows_one_answer_each_leaves_no_task_without(scenario, play):
    rushed = {"tasks.count": 3000, "contest.deadline": 12.0}
    for replicate in range(5):
        _, router = play(scenario(rushed), replicate)
        assert router.beliefs.votes.min() >= 1


@given(
    replicate=st.integers(0, 1000),
    people=st.integers(1, 12),
    patience=st.sampled_from([0.0, 0.01, 4.0, 1e6]),
    min_score=st.sampled_from([0.0, 0.8, 0.95]),
    sensitivity=st.sampled_from([0.0, 1.5, 6.0]),
    sitting=st.sampled_from([2.0, 300.0]),
    deadline=st.sampled_from([{}, {"contest.deadline": 1e6}]),
)
def test_work_ends_only_when_nobody_left_could_help(
    scenario, play, replicate, people, patience, min_score, sensitivity, sitting, deadline
):
    settings = {
        "tasks.count": 80,
        "crowd.people.count": people,
        "crowd.people.sensitivity": sensitivity,
        "crowd.people.sitting": sitting,
        "contest.min_score": min_score,
        "adaptive.patience": patience,
    }
    outcome, router = play(scenario(settings | deadline), replicate)
    for person in outcome.people:
        assert person.removed or not router.fresh.holds_work_for(person.worker)
        assert person.removed or not router.doubtful.holds_work_for(person.worker)


def test_nobody_is_passed_over_when_everyone_counts_as_best(scenario, play):
    _, router = play(scenario({"adaptive.best_share": 1.0, "crowd.people.sensitivity": 0.5}))
    assert not router.passed_over and not router.recalled


def test_people_passed_over_do_not_ask_again_after_every_page(scenario, play):
    asked = []

    class Counted(AdaptiveVotes):
        def deal(self, worker, count):
            tasks = super().deal(worker, count)
            asked.append(len(tasks))
            return tasks

    play(scenario({"tasks.count": 3000, "crowd.people.count": 300}), policy=Counted)
    assert len(asked) < 5 * np.count_nonzero(asked)


def test_pages_in_a_large_job_grow_with_a_persons_record(scenario, play):
    pages = []

    class Watched(AdaptiveVotes):
        def deal(self, worker, count):
            tasks = super().deal(worker, count)
            pages.append((len(tasks), self.beliefs.answers[worker]))
            return tasks

    play(scenario({"tasks.count": 10_000}), policy=Watched)
    lengths, records = np.array(pages).T
    assert lengths.max() > 60 and (lengths <= np.maximum(30, records / 3)).all()
