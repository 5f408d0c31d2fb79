import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import labelsim
from labelsim.collector import collecting_rarely
from labelsim.engine.contests import play
from labelsim.sim.fixed import FixedVotes
from labelsim.sim.leaderboard import Leaderboard
from labelsim.sim.routing import ROUTERS


def in_order(table):
    return table.sort_values(["worker", "trial"], ignore_index=True)


def test_streams_have_their_share_and_prevalence_and_only_gold_gives_feedback(scenario):
    table = labelsim.simulate(scenario({"gold.prevalence": 0.5, "gold.share": 0.25}))
    truth = table.groupby(["gold", "task"])["truth"].first()
    assert truth.groupby("gold").agg(["size", "sum"]).to_numpy().tolist() == [
        [750, 150],
        [580, 290],
    ]
    assert table["gold"].mean() == pytest.approx(0.25, abs=0.01)
    assert (table["feedback"] == table["gold"]).all()


@pytest.mark.parametrize("trials", [250, 600, 900])
def test_trials_is_the_mean_that_people_end_up_giving(scenario, trials):
    crowd = {"crowd.people.count": 6000, "crowd.people.trials": trials, "contest.min_trials": 0}
    assert len(labelsim.simulate(scenario(crowd))) / 6000 == pytest.approx(trials, rel=0.03)


@pytest.mark.parametrize("batch", [1, 7, 100])
def test_batch_size_changes_no_answer_under_open_routing(scenario, batch):
    base = {
        "crowd.people.count": 8,
        "tasks.count": 300,
        "gold.count": 90,
        "contest.blocks": [{"trials": 45, "gold_share": 0.6, "gold_prevalence": 0.4}],
    }
    whole, cut = (
        labelsim.simulate(scenario(base | more)) for more in ({}, {"contest.batch": batch})
    )
    pd.testing.assert_frame_equal(whole, cut)


@given(
    tasks=st.integers(1, 80),
    gold=st.integers(0, 40),
    share=st.sampled_from([0, 0.3, 0.9]),
    votes=st.integers(1, 5),
    spare=st.integers(0, 4),
    batch=st.integers(1, 40),
    routing=st.sampled_from(["open", "fixed"]),
)
def test_any_small_contest_ends_with_no_production_task_twice(
    scenario, tasks, gold, share, votes, spare, batch, routing
):
    settings = {
        "tasks.count": tasks,
        "gold.count": gold,
        "gold.share": share,
        "labels.votes": votes,
        "crowd.people.count": votes + spare,
        "crowd.people.sitting": 25,
        "contest.batch": batch,
        "contest.routing": routing,
        "contest.min_trials": 0,
    }
    table = labelsim.simulate(scenario(settings))
    assert not table[~table["gold"]].duplicated(["task", "worker"]).any()
    by_worker = in_order(table).groupby("worker")
    assert (by_worker.cumcount() + 1 == in_order(table)["trial"]).all()
    assert (by_worker["time"].diff().dropna() > 0).all()
    if routing == "fixed":
        assert table.loc[~table["gold"], "task"].value_counts().tolist() == [votes] * tasks


def test_each_person_meets_tasks_in_a_uniform_order_of_their_own(scenario):
    crowd = {"crowd.people.count": 6000, "crowd.people.trials": 2, "crowd.people.trials_spread": 0}
    table = labelsim.simulate(
        scenario(crowd | {"tasks.count": 12, "gold.share": 0, "contest.min_trials": 0})
    )
    pairs = table.pivot(index="worker", columns="trial", values="task").value_counts()
    assert len(pairs) == 12 * 11
    assert stats.chisquare(pairs).pvalue > 0.001


def test_rotations_share_a_difficulty_and_are_all_negative(scenario):
    tasks = play(scenario({"tasks.rotations": 4}), 0).outcome.tasks
    images = pd.DataFrame({"source": tasks.source, "truth": tasks.truth, "z": tasks.difficulty})[
        :750
    ]
    by_image = images.groupby("source").agg(
        copies=("z", "size"), looks=("z", "nunique"), truth=("truth", "max")
    )
    assert by_image.value_counts().to_dict() == {(4, 1, 0): 150, (1, 1, 1): 150}


def test_people_below_min_trials_are_paid_for_but_left_out_under_open_routing(scenario):
    outcome = play(scenario({"contest.min_trials": 500}), 0).outcome
    board = outcome.leaderboard()
    short = board[board["trials"] < 500]
    assert len(short) > 10
    assert set(outcome.table["worker"]) == set(board["worker"]) - set(short["worker"])
    assert outcome.collected == len(outcome.table) + short["trials"].sum()
    assert short["prize"].sum() == 0
    assert board["prize"].sum() == pytest.approx(125)


def test_under_fixed_routing_min_trials_governs_prizes_only(scenario):
    outcome = play(scenario({"contest.routing": "fixed", "contest.min_trials": 10_000}), 0).outcome
    assert (~outcome.table["gold"]).sum() == 750 * 9
    assert outcome.board.paid == 0


@pytest.mark.parametrize("response", ["binary", "probability"])
def test_the_score_is_weighted_accuracy_or_the_quadratic_rule(scenario, response):
    outcome = play(
        scenario({"contest.response": response, "contest.miss_weight": 3, "contest.min_trials": 0}),
        0,
    ).outcome
    gold = outcome.table[outcome.table["gold"]]
    weight = 1 + 2 * gold["truth"].astype(float)
    earned = weight * (1 - (gold.get("probability", gold["label"]) - gold["truth"]) ** 2)
    expected = earned.groupby(gold["worker"]).sum() / weight.groupby(gold["worker"]).sum()
    board = outcome.leaderboard()
    np.testing.assert_allclose(board["score"], expected[board["worker"]], rtol=1e-6)
    assert board["score"].is_monotonic_decreasing


def test_a_tie_shares_the_prizes_of_its_places(scenario):
    people = play(scenario({"crowd.people.count": 4}), 0).outcome.people
    board = Leaderboard(0, [30, 20, 10])
    for person, score in zip(people, [0.9, 0.8, 0.8, 0.8], strict=True):
        person.score = score
        board.post(person)
    assert board.table(people)[["rank", "prize"]].to_numpy().tolist() == [
        [1, 30],
        [2, 10],
        [2, 10],
        [2, 10],
    ]


def test_the_leaderboard_keeps_the_leaders_playing(scenario):
    def link(pull):
        board = play(
            scenario({"crowd.people.rank_pull": pull, "crowd.people.count": 600}), 0
        ).outcome.leaderboard()
        return board["score"].corr(board["trials"])

    assert abs(link(0.0)) < 0.12 < 0.25 < link(0.9)


def test_slower_people_and_a_wider_window_take_longer(scenario):
    def hours(settings):
        return play(scenario({"contest.routing": "fixed", **settings}), 0).outcome.hours

    assert hours({"contest.hours": 2}) < hours({}) < hours({"crowd.people.seconds": 100})


def test_a_deadline_ends_the_contest_with_an_account(scenario):
    outcome = play(scenario({"contest.routing": "fixed", "contest.deadline": 2}), 0).outcome
    assert outcome.hours < 2.2
    assert "the deadline passed" in outcome.notes[0]


@pytest.mark.parametrize("routing", ["open", "fixed"])
@pytest.mark.parametrize("rule", [{"contest.qualification": 120}, {}])
def test_a_minimum_score_removes_guessers(scenario, routing, rule):
    crowd = {
        "crowd": {
            "able": {"count": 30, "sensitivity": 5, "sensitivity_spread": 0, "bias_spread": 0.2},
            "careless": {"count": 30, "model": "guesser"},
        }
    }
    rules = {
        "contest.routing": routing,
        "contest.response": "binary",
        "contest.min_score": 0.72,
        "contest.min_score_after": 120,
    }
    board = play(scenario(crowd | rules | rule), 0).outcome.leaderboard()
    judged = board[board["gold_trials"] >= 120].groupby("group")["removed"].mean()
    assert judged.to_dict() == {"able": 0, "careless": 1}
    if "contest.qualification" in rule:
        assert board.loc[board["removed"], "trials"].unique().tolist() == [120]


def test_removing_too_many_ends_with_an_account_rather_than_a_hang(scenario):
    strict = {"contest.routing": "fixed", "contest.min_score": 1.0, "replicates": 1}
    results = labelsim.run(scenario(strict))
    assert any("nobody was left" in note for note, _ in results.note_counts)


def test_the_monitor_stream_is_gold_that_teaches_nothing(scenario):
    streams = {
        "gold.prevalence": 0.6,
        "gold.share": 0.2,
        "monitor.share": 0.1,
        "monitor.prevalence": 0.05,
    }
    table = labelsim.simulate(scenario(streams))
    silent = table[table["gold"] & ~table["feedback"]]
    assert len(silent) / len(table) == pytest.approx(0.1, abs=0.01)
    assert silent["truth"].mean() == pytest.approx(0.05, abs=0.01)
    assert table.loc[table["feedback"], "truth"].mean() == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("routing", ["open", "fixed"])
def test_gold_share_and_prevalence_can_change_as_people_play(scenario, routing):
    block = {"trials": 100, "gold_share": 0.6, "gold_prevalence": 0.5}
    table = labelsim.simulate(scenario({"contest.blocks": [block], "contest.routing": routing}))
    finished = table[table.groupby("worker")["trial"].transform("max") > 100]
    first, later = finished[finished["trial"] <= 100], finished[finished["trial"] > 100]
    assert set(first[first["gold"]].groupby(["worker", "truth"]).size()) == {30}
    assert later["gold"].mean() == pytest.approx(0.333, abs=0.03)
    assert not table[~table["gold"]].duplicated(["task", "worker"]).any()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"contest.routing": "fixed", "crowd.people.count": 5}, "lower labels.votes"),
        ({"tasks.count": 50}, "lower contest.min_trials"),
        ({"crowd.people.trials": 20}, "lower contest.min_trials"),
        ({"crowd.people.count": 200_000}, "the limit is"),
        ({"crowd.people.count": 0}, "give it 1 to"),
        ({"contest.qualification": 600}, "raise gold.count"),
    ],
)
def test_a_design_that_cannot_finish_is_refused(scenario, settings, remedy):
    with pytest.raises(labelsim.ScenarioError, match=remedy):
        labelsim.simulate(scenario(settings))


@pytest.mark.parametrize("routing", ["open", "fixed", "adaptive"])
def test_no_trial_begins_after_the_deadline(scenario, routing):
    rules = {"deadline": 1, "hours": 0, "min_trials": 0, "routing": routing}
    table = labelsim.simulate(scenario({"contest": rules, "crowd.people.seconds": 60}))
    assert 3500 < (table["time"] - table["duration"]).max() <= 3600.01


@pytest.mark.parametrize("routing", ["open", "fixed", "adaptive"])
def test_a_finished_contest_frees_its_memory_without_the_garbage_collector(scenario, routing):
    study = scenario({"contest.routing": routing})
    play(study, 0)  # the compiler keeps the frames that called it
    with collecting_rarely():
        board = weakref.ref(play(study, 0).outcome.board)
        assert board() is None


@pytest.mark.parametrize("dealt", [[[0, 1]], [-1], [750], list(range(40))])
def test_a_policy_that_deals_anything_but_production_tasks_is_refused(scenario, monkeypatch, dealt):
    class Wrong(FixedVotes):
        def deal(self, worker, count):
            return dealt

    monkeypatch.setitem(ROUTERS.registered, "wrong", Wrong)
    with pytest.raises(labelsim.ScenarioError, match="at most `count` production tasks"):
        labelsim.simulate(scenario({"contest.routing": "wrong"}))
