import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom

import labelsim
from labelsim.papers.prevalence.blast import blast_presets, novices
from labelsim.workflows.fit.behaviour import behaviour
from labelsim.workflows.fit.majorities import (
    beta_binomial_majority,
    independent_majority,
    real_majority,
    twin_majority,
)
from labelsim.workflows.fit.twin import fit_twin


def three_votes(log):
    pilot = log.sample(frac=1, random_state=0).groupby("task", observed=True).head(3)
    return pilot[["task", "worker", "label", "truth"]]


def forecast(twin):
    return twin_majority(twin.model_copy(update={"replicates": 51}), 9)


@pytest.fixture(scope="module")
def twin(plain_log):
    return fit_twin(plain_log)


def test_forecasts_nine_votes_on_a_rare_stream_where_independence_fails(crowd_scenario):
    settings = {"tasks.count": 3000, "tasks.prevalence": 0.15, "labels.votes": 15}
    ours, independent = [], []
    for replicate in range(10):
        log = labelsim.simulate(crowd_scenario(settings, difficulty=0.35), replicate)
        real, pilot = real_majority(log, 9), three_votes(log)
        ours.append(forecast(labelsim.fit(pilot)) - real)
        independent.append(independent_majority(pilot, 9) - real)
    assert np.abs(ours).mean(axis=0).max() < 0.03
    assert np.abs(independent).mean(axis=0).max() > 0.06


def test_a_crowd_that_is_weak_because_its_tasks_are_hard_has_no_guessers(crowd_scenario):
    weak = {"count": 150, "sensitivity": 0.0, "sensitivity_spread": 2.5, "difficulty": 1.5}
    log = labelsim.simulate(crowd_scenario({"labels.votes": 6}, **weak))
    assert list(labelsim.fit(log).crowd) == ["people"]


@pytest.mark.parametrize(("share", "groups"), [(0.3, 1), (0.6, 2)])
def test_a_few_busy_guessers_count_by_their_answers(crowd_scenario, share, groups):
    log = labelsim.simulate(crowd_scenario({"labels.votes": 10, "tasks.count": 9000}, count=100))
    random = np.random.default_rng(0)
    seat = log.groupby("task").cumcount()
    guessed = seat < 10 * share
    log = log.assign(
        worker=log["worker"].mask(guessed, 1000 + seat),
        label=log["label"].mask(guessed, (random.random(len(log)) < 0.6).astype("int8")),
    )
    fitted = labelsim.fit(three_votes(log))
    assert len(fitted.crowd) == groups
    assert forecast(fitted) == pytest.approx(real_majority(log, 9), abs=0.04)


@pytest.mark.parametrize(
    "settings", [{"labels.votes": 15}, {"tasks.count": 30_000, "tasks.prevalence": 0.01}]
)
def test_every_task_gets_its_votes_when_the_job_grows(plain_log, settings):
    few = plain_log[plain_log["worker"] < 5]
    scenario = labelsim.load_scenario(labelsim.fit(few.assign(truth=np.nan)), settings)
    log = labelsim.simulate(scenario, replicate=3)
    assert (np.bincount(log["task"]) == scenario.labels.votes).all()
    assert log["task"].nunique() == scenario.tasks.count
    if "tasks.prevalence" in settings:
        assert log["truth"].mean() == pytest.approx(0.01)


def test_known_tasks_become_the_stream_without_gold_or_feedback(twin, plain_log):
    scenario = twin.scenario
    assert (scenario.tasks.count, scenario.tasks.prevalence) == (1500, 0.4)
    assert not scenario.sweep and scenario.contest.response == "binary"
    assert not labelsim.simulate(scenario)[["gold", "feedback"]].any(axis=None)
    assert labelsim.fit(plain_log) == scenario
    nearly = plain_log.assign(truth=plain_log["truth"].where(plain_log["task"] > 5))
    assert labelsim.fit(nearly).tasks.count == 1500


def test_a_weak_crowds_twin_forecasts_feedback_given_and_withheld(crowd_scenario):
    def rates(scenario, feedback):
        scenario = labelsim.load_scenario(scenario, {"tasks.feedback": feedback})
        log = pd.concat(labelsim.simulate(scenario, run) for run in range(3))
        return log.groupby("truth")["label"].mean().to_numpy()

    weak = {"sensitivity": 0.4, "sensitivity_spread": 0.2, "bias": -0.3, "count": 400}
    for feedback in (False, True):
        stream = {"tasks.prevalence": 0.15, "tasks.feedback": feedback, "labels.votes": 12}
        real = crowd_scenario(stream, **weak)
        twin = labelsim.fit(labelsim.simulate(real).drop(columns="gold"))
        assert list(twin.crowd) == ["people"] and twin.tasks.feedback == feedback
        assert rates(twin, not feedback) == pytest.approx(rates(real, not feedback), abs=0.08)
    assert (rates(real, False) > rates(real, True) + 0.25).all()


def test_the_twin_behaves_as_the_log_does(twin):
    table = twin.comparison.set_index("measure").drop("busiest tenth's share of answers")
    assert len(table) == 9
    assert table["log"].between(table["low"], table["high"]).all()


def test_the_fits_uncertainty_widens_the_forecast(plain_log):
    small = labelsim.fit(plain_log[plain_log["task"] < 60])

    def width(settings):
        usual = {"tasks.count": 2000, "crowd.people.count": 200, "replicates": 21}
        summary = labelsim.run(
            labelsim.load_scenario(small, usual | {"labels.methods": ["mean"]} | settings), jobs=1
        ).summary
        row = summary.set_index(["stage", "metric"]).loc["crowd"].loc["miss_rate"]
        return row["run_high"] - row["run_low"]

    assert width({}) > 1.5 * width({"uncertainty": []})


def test_measures_and_majorities_by_hand():
    log = pd.DataFrame(
        {
            "task": [0] * 4 + [1] * 4,
            "worker": [0, 1, 2, 3] * 2,
            "label": [1, 1, 0, 0, 1, 0, 0, 0],
            "truth": [1] * 4 + [0] * 4,
        }
    )
    assert real_majority(log, 3) == pytest.approx([0.5, 0])
    assert independent_majority(log, 3) == pytest.approx([0.5, 10 / 64])
    measures = behaviour(log)
    assert measures["two answers to a task agree"] == pytest.approx(5 / 12)
    assert measures["one answer: false-alarm rate"] == 0.25
    assert measures["mean answer: miss rate"] == 1  # a tie is a no


def test_the_beta_binomial_rival_is_right_where_its_model_is():
    random = np.random.default_rng(0)
    truth = np.arange(100_000) % 2
    wrong = random.random((len(truth), 3)) < random.beta(1, 3, (len(truth), 1))
    log = pd.DataFrame({"task": np.arange(len(truth)).repeat(3), "truth": truth.repeat(3)})
    log["label"] = log["truth"] ^ wrong.ravel()
    assert beta_binomial_majority(log, 9) == pytest.approx([betabinom.sf(4, 9, 1, 3)] * 2, abs=0.02)


def test_predicts_other_novices(shared):
    for prediction in novices(shared / "data").predictions:
        assert prediction.model == pytest.approx(prediction.real, abs=0.02)


def test_experts_see_more_than_novices(shared):
    presets = blast_presets(shared / "data")
    assert presets["expert"]["sensitivity"] > presets["novice"]["sensitivity"] + 1
    assert "slider_gain" not in presets["novice"]
