import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import labelsim
from labelsim.agents import ANNOTATORS
from labelsim.agents.protocol import TRIAL, Cohort
from labelsim.agents.signal_detection import hardness
from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws

Wary = runpy.run_path(str(Path(__file__).parents[2] / "examples/custom_annotator.py"))["Wary"]
PLAIN = dict.fromkeys(
    (
        "sensitivity_spread",
        "difficulty",
        "bias",
        "bias_spread",
        "prevalence_weight",
        "feedback_step",
        "evidence_pull",
    ),
    0.0,
)


def people(**settings):
    return {f"crowd.people.{key}": value for key, value in settings.items()}


def rates(table):
    """The miss and false-alarm rates on production tasks."""
    yes = table[~table["gold"]].groupby("truth")["label"].mean()
    return 1 - yes[1], yes[0]


@pytest.mark.parametrize(("sensitivity", "bias"), [(1.0, 0.0), (2.0, 0.5), (0.5, -0.7)])
def test_rates_match_closed_form_signal_detection(scenario, sensitivity, bias):
    settings = people(**PLAIN | {"sensitivity": sensitivity, "bias": bias, "count": 3000})
    expected = stats.norm.cdf([bias - sensitivity / 2, -bias - sensitivity / 2])
    assert rates(labelsim.simulate(scenario(settings))) == pytest.approx(expected, abs=0.006)


def test_shared_difficulty_gives_the_majority_error_that_integration_predicts(scenario):
    settings = people(**PLAIN | {"sensitivity": 2.0, "difficulty": 0.3, "count": 9})
    table = labelsim.simulate(
        scenario(settings | {"contest.routing": "fixed", "tasks.count": 20_000})
    )
    votes = table[~table["gold"]].groupby("task").agg({"label": "mean", "truth": "first"})

    def majority_wrong(z):
        return stats.binom.cdf(4, 9, stats.norm.cdf(2 * (0.5 - 0.3 * z))) * stats.norm.pdf(z)

    wrong = ((votes["label"] > 0.5) != votes["truth"]).mean()
    assert wrong == pytest.approx(integrate.quad(majority_wrong, -8, 8)[0], abs=0.006)
    assert wrong > 5 * stats.binom.cdf(4, 9, stats.norm.cdf(1))


def test_an_announced_prevalence_moves_the_criterion_by_its_log_odds(scenario):
    settings = people(
        **PLAIN | {"sensitivity": 2.0, "prevalence_weight": 0.5, "told_weight": 0.8, "count": 2400}
    )
    table = labelsim.simulate(scenario(settings | {"gold.share": 0, "contest.told": 0.1}))
    criterion = 0.5 * 0.8 * np.log(9)
    assert rates(table) == pytest.approx(stats.norm.cdf([criterion - 1, -criterion - 1]), abs=0.006)


@pytest.mark.parametrize(
    ("key", "more_misses", "fewer_misses"),
    [
        ("gold.prevalence", 0.2, 0.5),
        ("gold.feedback", True, False),
        ("contest.miss_weight", 1.0, 4.0),
        ("crowd.people.feedback_step", 0.125, 0.002),
        ("crowd.people.feedback_fade", 0.0, 0.05),
    ],
)
def test_a_knob_trades_misses_for_false_alarms(scenario, key, more_misses, fewer_misses):
    strict, lenient = (
        rates(labelsim.simulate(scenario({key: v}))) for v in (more_misses, fewer_misses)
    )
    assert strict[0] > lenient[0] + 0.02
    assert strict[1] < lenient[1] - 0.02


@pytest.mark.parametrize(
    ("key", "more_misses", "fewer_misses"),
    [
        ("bias", 0.3, 0.0),
        ("prevalence_weight", 0.6, 0.2),
        ("learning_rate", 0.05, 0.002),
        ("evidence_pull", 0.0, 0.8),
    ],
)
def test_without_steps_other_knobs_do_too(scenario, key, more_misses, fewer_misses):
    believers = {"feedback_step": 0.0, "learning_rate": 0.05}
    strict, lenient = (
        rates(labelsim.simulate(scenario(people(**believers | {key: value}))))
        for value in (more_misses, fewer_misses)
    )
    assert strict[0] > lenient[0] + 0.02
    assert strict[1] < lenient[1] - 0.02


@pytest.mark.parametrize("bias", [-1.0, 1.0])
@pytest.mark.parametrize(("prevalence", "sensitivity"), [(0.1, 0.3), (0.3, 1.5), (0.8, 3.0)])
def test_feedback_brings_the_share_of_yes_to_its_own(scenario, prevalence, sensitivity, bias):
    settings = {"gold.share": 0, "tasks.prevalence": prevalence, "tasks.feedback": True}
    crowd = people(sensitivity=sensitivity, bias=bias, bias_spread=0.0, count=200)
    table = labelsim.simulate(scenario(settings | crowd))
    assert table.loc[table["trial"] > 100, "label"].mean() == pytest.approx(prevalence, abs=0.01)


def test_people_keep_their_own_leans_under_feedback(scenario):
    settings = {"gold.share": 0, "tasks.prevalence": 0.5, "tasks.feedback": True}
    crowd = people(sensitivity=0.0, sensitivity_spread=0.0, bias_spread=0.5, count=400)
    table = labelsim.simulate(scenario(settings | crowd))
    leans = stats.norm.ppf(table.groupby("worker")["label"].mean())
    assert leans.std() == pytest.approx(0.5, abs=0.08)


def blank_page(trials, **settings):
    """One plain person, whose slider's log-odds are their margin, and a page of one positive."""
    plain = PLAIN | {"sensitivity": 2.0, "slider_gain": 1.0, "slider_gain_spread": 0.0}
    tasks = TaskSet(1, 0, np.ones(1, np.int8), np.zeros(1), np.zeros(1, int), np.zeros(1, np.int8))
    model = ANNOTATORS["signal-detection"]
    person = model(
        model.Settings(**plain | {"yes_boost": 0.0} | settings), Cohort("one", 1, tasks, Draws(1))
    )
    page = np.zeros(trials, TRIAL)
    page["feedback"] = -1
    return person, page


def margins(person, page):
    person.answer(0, page)
    return special.logit(page["answer"])


def test_steps_shorten_follow_only_errors_and_fade():
    person, page = blank_page(6, feedback_step=0.1, feedback_novelty=2.0, feedback_fade=0.5)
    page["feedback"][:4], page["noise"][[0, 3]] = 1, -5
    assert margins(person, page) - page["noise"] == pytest.approx([1, 1.3, 1.3, 1.3, 1.5, 1.25])


def test_a_suggestion_and_pay_move_the_criterion():
    person, page = blank_page(3, suggestion_weight=0.4, prevalence_weight=0.5, payoff_weight=0.6)
    page["suggestion"] = [1, 0, -1]
    assert margins(person, page) == pytest.approx([1.4, 1, 0.6])
    person.offer(0, np.e)
    assert margins(person, page) == pytest.approx([1.7, 1.3, 0.9])


def test_gold_is_recognised_more_each_time_if_it_gives_feedback():
    person, page = blank_page(4, gold_memory=0.5)
    page["met"], page["feedback"][:3] = [0, 1, 2, 2], 1
    assert margins(person, page) == pytest.approx([1, 1.5, 2, 1])


def test_people_tire_with_work_and_recover_in_a_break():
    person, page = blank_page(4, fatigue=0.2, recovery_hours=0.5)
    page["duration"], page["time"] = 3600, np.array([0, 1, 2, 4]) * 3600
    assert margins(person, page) == pytest.approx(0.8 ** np.array([0, 1, 2, 0.75]))


def test_hardness_is_the_quantile_of_a_mixture():
    ranks = np.linspace(-3, 3, 25)
    hard = hardness(ranks, 0.3, 0.05)
    below = 0.95 * stats.norm.cdf(hard, 0, 0.3) + 0.05 * stats.norm.cdf(hard, 1, 0.3)
    assert below == pytest.approx(stats.norm.cdf(ranks), abs=2e-4)
    assert hardness(ranks, 0.0, 0.05) == pytest.approx(1.0 * (ranks > 1.645), abs=1e-4)


def test_without_feedback_rare_positives_raise_false_alarms(scenario):
    rare, even = (
        rates(
            labelsim.simulate(
                scenario({"gold.share": 0, "tasks.prevalence": p, "tasks.count": 3000})
            )
        )
        for p in (0.05, 0.5)
    )
    assert rare[1] > even[1] + 0.015


def test_slider_and_yes_no_come_from_the_same_evidence(scenario):
    slider, binary = (
        labelsim.simulate(scenario({"contest.response": mode}))
        for mode in ("probability", "binary")
    )
    both = slider.merge(binary, on=["task", "worker"])
    assert len(both) > 0.9 * len(slider)
    assert ((both["probability"] > 0.5) == both["label_y"]).all()
    assert "probability" not in binary


def test_yes_is_said_more_confidently_than_no(scenario):
    even = {"tasks.prevalence": 0.5, "gold.prevalence": 0.5}
    table = labelsim.simulate(scenario(even))
    confidence = (table["probability"] - 0.5).abs().groupby(table["label"]).mean()
    assert confidence[1] > confidence[0] + 0.03


def test_guessers_ignore_the_task(scenario):
    table = labelsim.simulate(scenario(people(model="guesser", yes_rate=0.3)))
    assert rates(table) == pytest.approx((0.7, 0.3), abs=0.02)


def test_a_plain_python_annotator_runs_in_other_processes(scenario, monkeypatch):
    monkeypatch.setitem(ANNOTATORS.registered, "wary", Wary)
    study = scenario(
        people(model="wary", count=12) | {"sweep": {"crowd.people.fright": [0.0, 1.5]}}
    )
    summary = labelsim.run(study, jobs=2).summary
    calm, frightened = summary.query(
        "stage == 'individual' and method == 'mean' and metric == 'miss_rate'"
    )["mean"]
    assert frightened < calm


def test_answers_that_are_not_written_on_the_page_are_refused(scenario, monkeypatch):
    class Broken(Wary):
        def answer(self, member, page):
            return np.zeros(len(page))

    monkeypatch.setitem(ANNOTATORS.registered, "broken", Broken)
    with pytest.raises(labelsim.ScenarioError, match="between 0 and 1"):
        labelsim.simulate(scenario(people(model="broken")))


@pytest.mark.parametrize("name", [*ANNOTATORS.names(), "example"])
def test_every_annotator_keeps_the_contract(name):
    """Answers lie in range, repeat, do not depend on how pages are cut, and change nothing else."""
    model = Wary if name == "example" else ANNOTATORS[name]
    random = np.random.default_rng(0)
    truth = random.integers(2, size=200).astype(np.int8)
    cues = random.normal(size=(200, 4)) + truth[:, None]
    tasks = TaskSet(
        200,
        0,
        truth,
        random.normal(size=200),
        np.arange(200),
        np.zeros(200, np.int8),
        cues,
        np.zeros((200, 4), bool),
    )
    dealt = np.zeros(200, TRIAL)
    dealt["task"], dealt["noise"] = random.permutation(200), random.normal(size=200)
    dealt["feedback"] = np.where(random.random(200) < 0.3, truth[dealt["task"]], -1)

    def answered(cuts):
        group, page = model(model.Settings(), Cohort("group", 2, tasks, Draws(1))), dealt.copy()
        group.tell(1, 0.3)
        for part in np.split(page, cuts):
            group.answer(1, part)
            group.answer(0, part.copy())
        return page

    whole = answered([])
    assert ((whole["answer"] >= 0) & (whole["answer"] <= 1)).all()
    assert 0 < (whole["answer"] > 0.5).mean() < 1
    np.testing.assert_array_equal(whole["answer"], answered([1, 50, 50])["answer"])
    for field in ("task", "noise", "feedback", "duration"):
        np.testing.assert_array_equal(whole[field], dealt[field])
