"""What a labelling lead asks of a plan before signing it."""

import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

import labelsim
from labelsim.cli import app, console
from labelsim.planner import space
from labelsim.report.plan.instructions import changes
from labelsim.report.run.caveats import caveats
from labelsim.scenarios.files import scenario_text
from labelsim.scenarios.overrides import dotted, parse_assignment
from labelsim.scenarios.schema import Scenario

ADAPTIVE = {"plan.routings": ["adaptive"], "plan.confidences": [0.9], "plan.thresholds": [0.17]}
QUICK = {"plan.contests": 40, "plan.methods": ["mean"]}


def planned(scenario):
    return labelsim.plan(scenario, jobs=1)


def said(found):
    return " ".join(found.findings)


@pytest.fixture(scope="module")
def adaptive(small):
    return planned(small(QUICK | ADAPTIVE | {"plan.max_miss_rate": 0.3}))


@pytest.mark.parametrize(
    "limits", [{}, {"plan.max_miss_rate": 0.1, "plan.max_false_alarm_rate": 0.2}]
)
def test_nothing_on_the_frontier_beats_the_plan_or_keeps_limits_that_it_cannot(small, limits):
    found = planned(small(QUICK | limits | {"plan.votes": None}))
    frontier = found.frontier
    [cost] = frontier.loc[frontier["recommended"], "cost"]
    keeping = frontier[frontier["limits_held"] >= 0.9]
    assert found.limits_met and cost == keeping["cost"].min() and len(frontier) > 2


def test_a_forecast_that_the_limits_cannot_be_met_gives_way_to_fresh_contests(small, monkeypatch):
    monkeypatch.setattr("labelsim.planner.search.margin", lambda contests: 6.7)
    limits = {"plan.max_miss_rate": 0.25, "plan.max_false_alarm_rate": 0.25}
    found = planned(small(QUICK | limits))
    assert found.forecasts["overshoot"].min() > 0
    assert found.limits_met and "cannot be met" not in said(found)


def test_every_setting_that_differs_is_written_down(adaptive):
    before, after = (
        dotted(tomllib.loads(scenario_text(own))) for own in (adaptive.given, adaptive.scenario)
    )
    changed = {key for key in after if after[key] != before.get(key)} - {"name"}
    assert {"adaptive.best_share", "labels.threshold"} < changed
    written = dict(map(parse_assignment, changes(adaptive)["in the file"]))
    assert written == {key: after[key] for key in changed}


def test_workers_are_picked_only_if_the_user_says_so(small, adaptive):
    assert adaptive.scenario.adaptive.best_share == 1 and "Ask whoever comes" in said(adaptive)
    picky = planned(small(QUICK | ADAPTIVE | {"plan.best_shares": [0.2]}))
    assert picky.scenario.adaptive.best_share == 0.2 and "in the best 20%" in said(picky)


def test_next_takes_the_plan_as_it_is(adaptive, tmp_path):
    (tmp_path / "plan.toml").write_text(scenario_text(adaptive.scenario))
    step = labelsim.next_batch(None, tasks=list("abc"), plan=tmp_path / "plan.toml")
    assert len(step.batch) == 3 and not step.done


def test_a_slider_that_the_pilot_never_saw_is_offered_and_not_planned(small):
    pilot = {"contest.response": "binary", "undetermined": ["crowd.people.slider_gain"]}
    choices = {"plan.responses": None, "plan.votes": [1], "plan.contests": 200}
    choices |= {"plan.max_miss_rate": None, "costs.miss": 1.0, "costs.judgment": 0.001}
    found = planned(small(QUICK | pilot | choices | {"tasks.count": 1000}))
    assert set(found.candidates["contest.response"]) == {"binary"}
    assert "no pilot has tested it: a slider would save" in said(found)
    assert set(found.pilots) == {"response"}
    forced = planned(small(QUICK | pilot))
    assert any("the pilot did not measure" in caveat for caveat in forced.caveats)


def test_a_workload_a_deadline_and_the_price_of_time_each_limit_the_votes(small):
    dear = QUICK | {"costs.miss": 200.0, "costs.false_alarm": 50.0}
    # Everyone is there at once, and works without a break.
    dear |= {"contest.hours": 0.0, "crowd.people.sitting": 1e5, "crowd.people.trials": 1e5}
    dear |= {"crowd.people.seconds": 60.0, "crowd.people.seconds_spread": 0.0}
    free = planned(small(dear))
    hours = free.column("recommended", "hours").mean()
    assert free.settings["labels.votes"] == 15
    for limit in (
        {"crowd.people.max_answers": 120},
        {"contest.deadline": 0.7 * hours},
        {"costs.hour": 1e6},
    ):
        found = planned(small(dear | limit))
        assert found.limits_met and found.settings["labels.votes"] <= 5
    means = found.contests.mean(numeric_only=True)
    assert means["cost"] == pytest.approx(
        means["spend"] + means["error_cost"] + 1e6 * means["hours"]
    )
    late = planned(small(dear | {"contest.deadline": 0.01 * hours}))
    assert not late.limits_met and "the work finished in 0%" in late.caveats[0]


def test_a_plan_that_labels_everything_positive_says_so(small):
    found = planned(small(QUICK | {"plan.thresholds": [0.0001], "plan.votes": [5]}))
    assert any("nearly every task positive" in caveat for caveat in found.caveats)


def test_cheap_reviews_are_bought_and_the_budget_covers_them(small):
    expert = QUICK | {"review.price": 0.2, "plan.votes": [3], "plan.reviews": [0, 60]}
    expert |= {"plan.thresholds": [0.3]}
    found = planned(small(expert))
    assert found.scenario.review.budget == 60 and "at most 60" in said(found)
    tight = found.column("recommended", "spend").mean() - 6
    assert planned(small(expert | {"plan.budget": tight})).scenario.review.budget == 0


@pytest.mark.parametrize(("auc", "show"), [(0.999, True), (0.5, False)])
def test_a_models_label_is_shown_only_if_it_helps(small, auc, show):
    model = {"assistant.auc": auc, "crowd.people.suggestion_weight": 1.5, "plan.votes": [3]}
    found = planned(small(QUICK | model))
    assert found.settings["assistant.show"] is show


@pytest.mark.parametrize(("price", "bought"), [(0.001, True), (5.0, False)])
def test_a_models_scores_are_bought_only_if_they_pay(small, price, bought):
    model = {"assistant": {"auc": 0.99, "price": price}, "plan.show": [False]}
    found = planned(small(QUICK | model | {"plan.votes": [1], "plan.methods": ["pooled"]}))
    assert (found.scenario.assistant is not None) is bought
    assert found.chosen["score_fees"].eq(200 * price * bought).all()
    assert ("Do not buy the model's scores" in said(found)) is not bought


def test_the_ends_of_the_space_are_played_before_limits_are_given_up(small, monkeypatch):
    """A search that never leaves its start, where the answers are too few."""
    monkeypatch.setattr("labelsim.planner.search.RADII", [1e-6])
    monkeypatch.setattr("labelsim.planner.finals.FRONTIER_STEPS", ())
    monkeypatch.setitem(space._START, "votes", 1)
    limits = {"plan.max_miss_rate": 0.2, "plan.max_false_alarm_rate": 0.2, "tasks.count": 500}
    people = {"crowd.people.sensitivity": 1.4, "crowd.people.sensitivity_spread": 0.0}
    people |= {"crowd.people.difficulty": 0.0, "crowd.people.misleading": 0.0}
    found = planned(small(QUICK | limits | people | {"plan.votes": [1, 15]}))
    assert set(found.candidates["labels.votes"]) == {1}
    assert found.limits_met and found.settings["labels.votes"] == 15


def test_a_plan_names_one_number_of_people(small):
    found = planned(small(QUICK | {"crowd.people.max_answers": 10, "crowd.people.replaced": True}))
    people = f"{found.chosen['people'].mean():,.0f} people"
    assert f"About {people}" in said(found) and f"counts on {people}" in " ".join(found.caveats)


@pytest.mark.parametrize(("miss", "false_alarm"), [(1e12, 1e-300), (1e-300, 1e12)])
def test_prices_that_lie_far_apart_give_the_labels_that_they_ask_for(small, miss, false_alarm):
    prices = {"costs.miss": miss, "costs.false_alarm": false_alarm, "plan.max_miss_rate": None}
    either = {"plan.routings": ["fixed", "adaptive"], "plan.votes": [3], "plan.methods": ["pooled"]}
    means = planned(small(QUICK | prices | either)).chosen.mean()
    assert means["misses" if miss > false_alarm else "false_alarms"] < 0.2
    with pytest.raises(labelsim.ScenarioError, match=r"costs\.miss: should be less"):
        small({"costs.miss": 1e308})


def test_a_dear_audit_favours_labels_that_are_easier_to_certify(small):
    audit = QUICK | {"tasks.count": 500, "costs.miss": 0.3, "costs.false_alarm": 0.3}
    audit |= {"plan.audit_miss_rate": 0.4, "plan.votes": [1, 9], "plan.methods": ["pooled"]}
    free, priced = planned(small(audit)), planned(small(audit | {"plan.audit_price": 20.0}))
    assert priced.audit_size < (free.audit_size or 500)
    assert f"closing audit of about {priced.audit_size} tasks" in said(priced)


def test_a_sweep_of_votes_under_open_routing_pays_for_them():
    sweep = {"sweep": {"labels.votes": [3, 9]}, "replicates": 3, "labels.methods": ["mean"]}
    results = labelsim.run(labelsim.load_scenario(Scenario(), sweep), jobs=1)
    spend = results.summary.query("metric == 'spend'").set_index("labels.votes")["mean"]
    assert spend[9] - spend[3] == pytest.approx(6 * 750 * 0.02 / (1 - 0.333), rel=0.05)
    assert results.findings[0].startswith("Best of 2 options: 3 answers per task.")
    free = labelsim.load_scenario(Scenario(), sweep | {"costs.paid_answers": "all"})
    assert np.ptp(labelsim.run(free, jobs=1).summary.query("metric == 'spend'")["mean"]) == 0


def test_a_run_whose_stream_rounds_to_no_positives_says_so(small):
    rare = small({"tasks.count": 20, "tasks.prevalence": 0.02, "replicates": 2})
    results = labelsim.run(rare, jobs=1)
    assert "no positives to find" in results.findings[0] and "none" not in results.findings[0]
    assert any("hold no positive" in caveat for caveat in caveats(results))


def test_progress_reaches_a_pipe_before_the_end(small, tmp_path, monkeypatch):
    monkeypatch.setattr(console, "PIPED_SECONDS", 0.0)
    (tmp_path / "mine.toml").write_text(scenario_text(small(QUICK)))
    done = CliRunner().invoke(
        app, ["plan", str(tmp_path / "mine.toml"), "--out", str(tmp_path / "o")]
    )
    assert done.exit_code == 0 and "Contests: 1 of " in done.output
