import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import labelsim
from labelsim.agents.protocol import TRIAL, Cohort
from labelsim.agents.signal_detection import SignalDetection
from labelsim.agents.tasks import TaskSet
from labelsim.crowd.answers import index_log
from labelsim.scenarios.draws import Draws
from labelsim.workflows.fit import pilot, posterior
from labelsim.workflows.fit.criteria import expected_criteria
from labelsim.workflows.fit.twin import fit_twin


def estimates(twin):
    table = twin.estimates
    return table.set_index(table["key"].str.removeprefix("crowd.people."))


def reasons(twin):
    keys = twin.defaults["key"].str.removeprefix("crowd.people.")
    return dict(zip(keys, twin.defaults["reason"], strict=True))


def assert_recovered(twins, widest):
    """`widest` has, by key, the true value and how wide one log's interval may be.

    Figures are averaged over the twins of several logs, so that luck cannot pass for a fault.
    """
    means = sum(estimates(twin)[["estimate", "low", "high"]] for twin in twins) / len(twins)
    for key, (true, width) in widest.items():
        found = means.loc[key]
        assert found["high"] - found["low"] < width, key
        # Three of one log's standard errors, since many intervals are tested together.
        assert abs(found["estimate"] - true) < 0.77 * (found["high"] - found["low"]), key


def test_recovers_annotators_sliders_learning_and_pace(crowd_scenario):
    known = {
        "sensitivity": (1.9, 0.6),
        "sensitivity_spread": (0.6, 0.4),
        "difficulty": (0.15, 0.1),
        "difficulty_contrast": (0.3, 0.6),
        "bias": (-0.3, 0.4),
        "bias_spread": (0.5, 0.3),
        "feedback_step": (0.07, 0.05),
        "slider_gain": (1.2, 0.6),
        "yes_boost": (0.6, 0.7),
        "slider_gain_spread": (0.55, 0.4),
    }
    settings = {"gold.share": 0.4, "contest.response": "probability", "labels.votes": 10}
    people = {key: true for key, (true, _) in known.items()}
    scenario = crowd_scenario(settings, count=60, seconds=7.0, **people)
    twin, *others = (fit_twin(labelsim.simulate(scenario, run)) for run in range(4))
    assert_recovered([twin, *others], known)
    fitted = twin.scenario
    assert fitted.crowd["people"].seconds == pytest.approx(7, rel=0.2)
    assert fitted.crowd["people"].seconds_spread == pytest.approx(0.3, abs=0.08)
    assert (fitted.tasks.count, fitted.tasks.prevalence, fitted.labels.votes) == (1500, 0.4, 10)
    assert (fitted.gold.share, fitted.gold.prevalence) == pytest.approx((0.4, 0.2), abs=0.02)
    assert fitted.gold.feedback and fitted.contest.response == "probability"
    assert not set(reasons(twin)) & set(known)


@pytest.mark.parametrize(("known_every", "width"), [(10, 0.2), (None, 0.35)])
def test_infers_classes_and_prevalence(crowd_scenario, known_every, width):
    scenario, twins = crowd_scenario({"tasks.prevalence": 0.15, "labels.votes": 7}), []
    for run in range(4):
        log = labelsim.simulate(scenario, run)
        known = log["task"] % known_every == 0 if known_every else log["task"] < 0
        twins.append(fit_twin(log.assign(truth=log["truth"].where(known)).drop(columns="gold")))
    # The prevalence's interval allows for hard negatives, which this simulated crowd never meets.
    wanted = {"sensitivity": (2.4, 0.9), "bias": (0.35, 0.6), "tasks.prevalence": (0.15, width)}
    assert_recovered(twins, wanted)
    prevalences = [one.scenario.tasks.prevalence for one in twins]
    assert np.mean(prevalences) == pytest.approx(0.15, abs=0.06)
    twin = twins[0]
    assert any("inferred" in note for note in twin.notes)
    # Truths on tasks picked at random may as well be read as reviews, and now and then are.
    assert max(one.scenario.gold.share for one in twins) == pytest.approx(0.1 if known_every else 0)
    assert not twin.scenario.gold.feedback


def test_intervals_narrow_as_the_log_grows(plain_log):
    def width(log):
        found = estimates(fit_twin(log)).loc["difficulty"]
        return found["high"] - found["low"]

    assert width(plain_log) < 0.7 * width(plain_log[plain_log["task"] < 100])


def test_feedback_that_teaches_nothing_overrules_the_usual_step(crowd_scenario):
    """Under one steady prevalence, steps that fade fast would look much like none."""
    blocks = [{"trials": 40, "gold_share": 0.6, "gold_prevalence": share} for share in (0.1, 0.9)]
    settings = {"contest.blocks": blocks, "contest.cycles": 20, "labels.votes": 5}
    log = labelsim.simulate(crowd_scenario(settings, feedback_step=0.0, sensitivity=1.5))
    assert estimates(fit_twin(log)).loc["feedback_step", "estimate"] < 0.025
    unordered = fit_twin(log.drop(columns=["trial", "time"]))
    assert "`trial`" in reasons(unordered)["feedback_step"]


def test_recovers_how_fast_feedback_fades_between_bursts(crowd_scenario):
    burst = {"trials": 40, "gold_share": 0.9, "gold_prevalence": 0.8}
    blocks = {"contest.blocks": [burst, {"trials": 120}], "contest.cycles": 20, "labels.votes": 10}
    scenario = crowd_scenario(blocks, sensitivity=1.5, feedback_fade=0.03)
    twins = [fit_twin(labelsim.simulate(scenario, run)) for run in range(3)]
    assert (
        0.02 < np.mean([estimates(twin).at["feedback_fade", "estimate"] for twin in twins]) < 0.045
    )


def test_tells_a_suggestions_pull_from_errors_that_the_model_shares(crowd_scenario):
    logs = [
        labelsim.simulate(
            crowd_scenario(
                {"assistant": {"auc": 0.85, "overlap": 0.7, "show": show}, "labels.votes": 6},
                suggestion_weight=0.6,
            )
        )
        for show in (False, True)
    ]
    twin = fit_twin(pd.concat(log[log["worker"] % 2 == half] for half, log in enumerate(logs)))
    assert_recovered([twin], {"suggestion_weight": (0.6, 0.25), "assistant.overlap": (0.7, 0.3)})
    assert "suggestion_weight" in reasons(fit_twin(logs[1]))


def test_answers_before_and_after_a_suggestion_show_its_pull(crowd_scenario):
    before, after = (
        labelsim.simulate(crowd_scenario({"assistant.show": show}, suggestion_weight=0.9))
        for show in (False, True)
    )
    pairs = before.assign(shown=False).merge(after[["task", "worker"]])
    pairs = pd.concat([pairs, after.merge(before[["task", "worker"]])])
    assert not labelsim.read_log(pairs)["shown"].any()
    assert_recovered([fit_twin(pairs)], {"suggestion_weight": (0.9, 0.5)})


def test_recovers_the_response_to_pay(crowd_scenario):
    blocks = [{"trials": 20, "miss_weight": weight, "name": str(weight)} for weight in (0.5, 4.0)]
    schedule = {"contest.blocks": blocks, "contest.cycles": 100, "labels.votes": 6}
    log = labelsim.simulate(crowd_scenario(schedule, payoff_weight=1.2))
    twin = fit_twin(log.assign(miss_weight=log["block"].astype(str).astype(float)))
    assert_recovered([twin], {"payoff_weight": (1.2, 0.4), "bias": (0.35, 0.5)})


def test_recovers_tasks_that_mislead_everyone(crowd_scenario):
    scenario = crowd_scenario(
        {"labels.votes": 9}, sensitivity=3.5, difficulty=0.15, misleading=0.05
    )
    twins = [fit_twin(labelsim.simulate(scenario, run)) for run in range(4)]
    assert_recovered(twins, {"misleading": (0.05, 0.04), "difficulty": (0.15, 0.08)})


def test_the_order_of_rows_is_not_taken_for_the_order_of_trials(plain_log):
    by_class = estimates(fit_twin(plain_log.sort_values("truth")))["estimate"]
    assert by_class["sensitivity"] == pytest.approx(
        estimates(fit_twin(plain_log))["estimate"]["sensitivity"], abs=0.05
    )


def test_a_sample_of_a_large_log_keeps_its_rare_positives(crowd_scenario, monkeypatch):
    monkeypatch.setattr(pilot, "MOST_ANSWERS", 3000)
    log = labelsim.simulate(crowd_scenario({"tasks.count": 20_000, "tasks.prevalence": 0.01}))
    sampled = pilot.sample_pilot(log, index_log(log), Draws(1))
    assert sampled.truth.sum() == 200 and len(sampled.rows) == pytest.approx(3000, rel=0.1)
    twin = fit_twin(log)
    assert_recovered([twin], {"sensitivity": (2.4, 1.0), "bias": (0.35, 0.6)})
    assert (twin.scenario.tasks.count, twin.scenario.tasks.prevalence) == (20_000, 0.01)


def test_expected_criteria_are_the_mean_and_variance_of_simulated_ones():
    truth = (np.random.default_rng(0).random(80) < 0.2).astype(np.int8)
    log = pd.DataFrame({"task": range(80), "worker": 0, "label": truth, "truth": truth})
    log = log.assign(trial=log["task"], feedback=log["task"] % 3 != 0)
    history = pilot.sample_pilot(log, index_log(log), Draws(1)).history
    crowd = posterior.HELD | {"bias": -0.5, "difficulty": 0.0, "feedback_fade": 0.02}
    mean, variance = expected_criteria(history, crowd, np.ones(1))

    plain = dict.fromkeys(
        ["sensitivity_spread", "bias_spread", "slider_gain_spread", "yes_boost"], 0
    )
    crowd |= plain | {"sensitivity": 1, "slider_gain": 1}
    del crowd["overlap"]
    cohort = Cohort("many", 4000, TaskSet(80, 0, truth, *np.zeros((3, 80))), Draws(1))
    people, pages = (
        SignalDetection(SignalDetection.Settings(**crowd), cohort),
        np.zeros((4000, 80), TRIAL),
    )
    pages["task"], pages["feedback"] = range(80), history.feedback
    pages["noise"] = np.random.default_rng(1).standard_normal(pages.shape)
    for member, page in enumerate(pages):
        people.answer(member, page)
    criteria = truth - 0.5 + pages["noise"] - logit(pages["answer"])
    assert criteria.mean(axis=0) == pytest.approx(mean, abs=0.04)
    assert criteria.var(axis=0) == pytest.approx(variance, abs=0.03)


def test_a_slope_is_integrated_out_as_quadrature_does():
    x, y = np.array([0.5, -1.2, 2.0]), np.array([1.0, -0.3, 0.8])
    slopes = np.linspace(-8, 8, 4001)
    joint = norm.pdf(y - slopes[:, None] * x).prod(axis=1) * norm.pdf(slopes, 0.3, 0.7)
    wanted = np.log(np.trapezoid(joint, slopes) / norm.pdf(y).prod())
    assert posterior._log_evidence(x @ x, x @ y, 0.3, 0.7) == pytest.approx(wanted)
    mean, deviation = posterior._updated(x @ x, x @ y, 0.3, 0.7)
    assert mean == pytest.approx(np.average(slopes, weights=joint))
    assert deviation**2 == pytest.approx(np.average((slopes - mean) ** 2, weights=joint))
