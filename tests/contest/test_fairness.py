"""The three rules that make comparisons trustworthy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim.analysis.methods import METHODS
from labelsim.engine.scoring import Labelling
from labelsim.scenarios.draws import Draws
from labelsim.sim import open_contest
from labelsim.sim.contest import play_contest
from labelsim.sim.tasks import synthetic_tasks


@pytest.mark.parametrize("method", METHODS.names())
def test_no_method_peeks_at_production_truth(scenario, method):
    study, draws = scenario({"crowd.people.count": 20}), Draws(1)
    tasks = synthetic_tasks(study, draws)
    table = play_contest(study, tasks, draws).table
    blank = table.assign(truth=table["truth"].where(table["gold"]))
    seeing, blind = (Labelling(study, log, tasks, draws) for log in (table, blank))
    np.testing.assert_array_equal(
        seeing.probabilities(method, seeing.crowds), blind.probabilities(method, blind.crowds)
    )


@pytest.mark.parametrize("routing", ["open", "fixed", "adaptive"])
def test_no_routing_peeks_at_production_truth(scenario, routing):
    """Guessers answer alike whatever the truth, so any change would be the platform's."""
    study = scenario(
        {"contest.routing": routing, "crowd.people.model": "guesser", "tasks.count": 200}
    )
    tasks = synthetic_tasks(study, Draws(1))
    flipped = replace(tasks, truth=np.concatenate([1 - tasks.truth[:200], tasks.truth[200:]]))
    tables = (
        play_contest(study, one, Draws(1)).table.drop(columns="truth") for one in (tasks, flipped)
    )
    pd.testing.assert_frame_equal(*tables)


def test_a_setting_with_no_effect_disturbs_no_draw(scenario):
    tables = (
        labelsim.simulate(scenario({"gold.feedback": False, "crowd.people.feedback_step": rate}))
        for rate in (0.01, 0.5)
    )
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    "change",
    [
        {"gold.prevalence": 0.6},
        {"gold.count": 100},
        {"gold.share": 0.1},
        {"contest.routing": "fixed"},
        {"crowd.people.count": 90},
    ],
)
def test_arms_share_people_tasks_and_noise(scenario, change):
    steady = {"crowd.people.feedback_step": 0, "crowd.people.evidence_pull": 0}
    one, other = (
        labelsim.simulate(scenario(steady | more)).query("not gold") for more in ({}, change)
    )
    both = one.merge(other, on=["task", "worker"])
    assert len(both) > 2000
    assert (both["probability_x"] == both["probability_y"]).all()


def test_adding_an_arm_or_a_process_changes_no_number(scenario):
    small = {"crowd.people.count": 15}
    two = labelsim.run(scenario(small | {"sweep.gold.prevalence": [0.2, 0.5]}), jobs=1).replicates
    three = labelsim.run(
        scenario(small | {"sweep.gold.prevalence": [0.1, 0.2, 0.5]}), jobs=2
    ).replicates
    kept = three[three["gold.prevalence"] > 0.1].reset_index(drop=True)
    pd.testing.assert_frame_equal(two, kept, check_exact=True)


def test_replicates_differ_and_repeat(scenario):
    study = scenario({"seed": 7, "crowd.people.count": 2, "contest.min_trials": 0})
    first, again = (
        [labelsim.simulate(study, r)["probability"].sum() for r in range(200)] for _ in range(2)
    )
    assert first == again
    assert len(set(first)) == 200


@pytest.mark.parametrize("response", ["binary", "probability"])
def test_the_prevalence_effect_comes_from_learning_and_from_nothing_else(scenario, response):
    """Results looked up by a study's name or its gold would outlast the mechanism behind them."""
    study = {"name": labelsim.load_scenario("study2").name, "contest.response": response}

    def effect(settings):
        """How many more positives people miss under 20% positive gold than under 50%."""
        rare, even = (
            labelsim.simulate(scenario(study | settings | {"gold.prevalence": gold}))
            .query("not gold and truth == 1")
            .set_index(["task", "worker"])["label"]
            for gold in (0.2, 0.5)
        )
        return (even - rare).mean()

    steady = {"crowd.people.evidence_pull": 0, "crowd.people.count": 600}
    weights = [effect(steady | {"crowd.people.feedback_step": w}) for w in (0, 0.025, 0.2)]
    assert weights[0] == 0 and weights[1] > 0.06 and weights[2] > 1.6 * weights[1]
    assert effect(steady | {"gold.feedback": False, "contest.practice": 0}) == 0


def test_someone_who_never_counts_disturbs_nobody_elses_draws(scenario):
    def crowd_scores(idlers):
        crowd = {"idle": {"count": idlers, "trials": 1}, "people": {"count": 30, "rank_pull": 0}}
        summary = labelsim.run(scenario({"crowd": crowd})).summary
        return summary.query("metric == 'brier'")["mean"].tolist()

    assert crowd_scores(0) == crowd_scores(3)


@pytest.mark.parametrize(
    "changes",
    [
        {"crowd.people.sitting": 50, "crowd.people.break_hours": 0.05, "contest.hours": 0.5},
        {"contest.deadline": 12, "crowd.people.seconds": 200, "contest.told": 0.1},
        {"contest.hours": 0, "contest.min_score": 0.8, "contest.min_score_after": 3},
        {"tasks.count": 12, "gold.count": 6, "contest.response": "binary"},
    ],
)
def test_dealing_to_visitors_together_changes_nothing(scenario, monkeypatch, changes):
    wide = {"crowd.people.count": 700, "crowd.people.trials": 20, "contest.min_trials": 0}
    study, outcomes = scenario(wide | {"crowd.people.trials_spread": 0.8} | changes), []
    for fewest in (1, 10**6):
        monkeypatch.setattr(open_contest, "FEWEST_VISITS", fewest)
        outcomes.append(play_contest(study, synthetic_tasks(study, Draws(1)), Draws(1)))
    together, apart = outcomes
    pd.testing.assert_frame_equal(together.table, apart.table, check_exact=True)
    pd.testing.assert_frame_equal(together.leaderboard(), apart.leaderboard())
    assert together.hours == apart.hours
