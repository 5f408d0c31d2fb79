import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import labelsim
from labelsim import ScenarioError
from labelsim.cli import app
from labelsim.planner.trials import reseeded
from labelsim.scenarios.files import scenario_text

SKILL = "crowd.people.sensitivity"
ADAPTIVE = {
    "plan.routings": ["adaptive"],
    "plan.confidences": [0.9],
    "plan.thresholds": [0.05, 0.3],
}


def crowd_scores(scenario, overrides={}):  # noqa: B006
    rows = labelsim.run(labelsim.load_scenario(scenario, overrides), jobs=1).replicates
    rows = rows[rows["stage"] == "crowd"]
    return rows.pivot(index="replicate", columns="metric", values="value")


def said(found):
    return " ".join([*found.findings, *found.caveats])


@pytest.fixture(scope="module")
def limited(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    scenario = small({"plan.max_miss_rate": 0.1, "plan.contests": 120, "costs.miss": 2.0})
    return labelsim.plan(scenario, folder, jobs=1), folder


def test_a_limit_holds_in_contests_that_the_planner_never_saw(limited):
    found, folder = limited
    scores = crowd_scores(folder / "recommended.toml", {"seed": 12345, "replicates": 200})
    assert found.limits_met
    # Plans hold in about 95% of contests, give or take 3% for the search's luck and this sample's.
    assert (scores["miss_rate"] <= 0.1).mean() > 0.83 and scores["miss_rate"].mean() > 0.025
    # Without the limit, these prices would let far more be missed.
    free = labelsim.plan(labelsim.load_scenario(found.given, {"plan.max_miss_rate": None}), jobs=1)
    assert free.column("recommended", "miss_rate").mean() > 0.1


@pytest.mark.parametrize(
    "overrides",
    [{}, ADAPTIVE, {SKILL: 1.0, "uncertainty": [{SKILL: d} for d in (1.0, 2.0, 3.0)]}],
    ids=["fixed", "adaptive", "uncertain"],
)
def test_running_the_written_scenario_gives_the_plans_figures(small, tmp_path, overrides):
    found = labelsim.plan(small(overrides), jobs=1)
    (tmp_path / "plan.toml").write_text(scenario_text(found.scenario))
    scores = crowd_scores(tmp_path / "plan.toml")
    assert found.scenario.uncertainty == overrides.get("uncertainty", [])
    for metric in ("miss_rate", "false_alarm_rate", "judgments_per_task", "spend", "cost"):
        np.testing.assert_allclose(scores[metric], found.column("recommended", metric))


def test_the_gain_is_over_the_scenario_as_given_on_fresh_seeds(limited):
    found, _ = limited
    fresh = {"seed": found.scenario.seed, "replicates": found.scenario.replicates}
    given = crowd_scores(found.given, fresh)["cost"]
    np.testing.assert_allclose(given, found.column("as given", "cost"))
    assert found.scenario.seed not in (found.given.seed, reseeded(found.given, "search").seed)


def test_the_choice_is_the_best_that_run_finds_by_enumeration(small):
    axes = {"gold.share": [0.1, 0.6], "labels.votes": [1, 4, 15]}
    labels = {"plan.methods": ["worker-crowd-llo"], "plan.thresholds": [0.17]}
    choices = {"plan.gold_shares": axes["gold.share"], "plan.votes": axes["labels.votes"]}
    found = labelsim.plan(small(labels | choices), jobs=1)
    again = {"seed": 5, "replicates": 40, "labels.sizes": [1], "sweep": axes}
    summary = labelsim.run(labelsim.load_scenario(found.scenario, again), jobs=1).summary
    costs = summary[summary["metric"] == "cost"].set_index(list(axes))["mean"]
    assert costs[tuple(found.settings[key] for key in axes)] <= 1.02 * costs.min()
    assert costs.median() > 1.1 * costs.min()


def test_a_large_space_is_searched_and_jobs_change_nothing(small):
    wide = {"plan.gold_shares": None, "plan.votes": None, "plan.responses": None}
    scenario = small(wide | {"plan.contests": 100, "tasks.count": 1000})
    one, two = (labelsim.plan(scenario, jobs=jobs) for jobs in (1, 2))
    assert len(one.candidates) < one.policies
    assert one.scenario == two.scenario
    pd.testing.assert_frame_equal(one.candidates, two.candidates)
    pd.testing.assert_frame_equal(one.frontier, two.frontier)
    assert one.settings["contest.response"] == "probability"
    assert 4 <= one.settings["labels.votes"] <= 15


def test_dearer_errors_buy_more_answers_and_a_budget_stops_that(small):
    cheap, dear = {"costs.miss": 0.1, "costs.false_alarm": 0.1}, {"costs.miss": 200.0}
    dear["costs.false_alarm"] = 50.0
    plans = [labelsim.plan(small(own), jobs=1) for own in (cheap, dear, dear | {"plan.budget": 90})]
    assert [found.settings["labels.votes"] for found in plans] == [1, 15, 5]
    assert plans[2].column("recommended", "spend").max() <= 90
    assert "no contest pays" in said(plans[0])
    assert "most answers that were searched" in said(plans[1])


@pytest.mark.parametrize(
    ("limits", "votes"),
    [({"plan.budget": 1}, 1), ({"plan.max_miss_rate": 0.0, "plan.max_false_alarm_rate": 0.0}, 15)],
)
def test_limits_that_cannot_be_met_are_said_so_with_the_nearest_plan(small, limits, votes):
    found = labelsim.plan(small(limits | {"tasks.count": 3000}), jobs=1)
    assert not found.limits_met
    assert found.findings[0].startswith("The limits cannot be met")
    assert found.settings["labels.votes"] == votes


def test_gold_is_priced_and_capped(small):
    gold = {"plan.gold_prevalences": [0.2, 0.8], "plan.votes": [5]}
    priced = labelsim.plan(small(gold | {"costs.gold_positive": 20.0}), jobs=1)
    assert priced.settings["gold.prevalence"] == 0.2
    assert priced.column("recommended", "spend").min() > 12 * 20
    capped = labelsim.plan(small(gold | {"plan.max_gold_positives": 7}), jobs=1)
    answers = labelsim.simulate(capped.scenario)
    # The cap is met by fewer positives in as much gold, or by as large a share of less.
    positives = answers[answers["gold"] & (answers["truth"] == 1)]["task"].nunique()
    assert positives == round(capped.scenario.gold.count * capped.scenario.gold.prevalence)
    assert 6 <= positives <= 7


def test_the_frontier_falls_as_spend_rises(small):
    frontier = labelsim.plan(small({"plan.votes": None}), jobs=1).frontier
    line = frontier[frontier["efficient"]]
    assert len(line) >= 3 and frontier["recommended"].sum() == 1
    assert line["spend"].is_monotonic_increasing and line["error_cost"].is_monotonic_decreasing
    np.testing.assert_allclose(frontier["cost"], frontier["spend"] + frontier["error_cost"])


def test_it_writes_its_files_and_figures(limited):
    found, folder = limited
    assert found.findings[0] in (folder / "recommendation.txt").read_text()
    assert len(pd.read_csv(folder / "frontier.csv")) == len(found.frontier)
    assert all(isinstance(figure, Figure) for figure in found.figures.values())
    assert {file.stem for file in (folder / "figures").iterdir()} == {
        "decision",
        "contests",
        "frontier",
    }


def test_a_sweep_is_left_out_and_that_is_said(small):
    found = labelsim.plan(small({"sweep": {"tasks.rotations": [1, 4]}}), jobs=1)
    assert not found.scenario.sweep
    assert "negative image (tasks.rotations) was not applied" in said(found)


@pytest.mark.parametrize("prevalence", [0.0, 1.0])
def test_a_stream_of_one_class_is_planned(small, tmp_path, prevalence):
    limits = {"plan.max_miss_rate": 0.2, "plan.max_false_alarm_rate": 0.2, "plan.votes": [3]}
    found = labelsim.plan(small(limits | {"tasks.prevalence": prevalence}), tmp_path, jobs=1)
    assert found.limits_met and "nan" not in said(found)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"plan.votes": [3, 21]}, "plan.votes: labels.votes is 21, but the crowd has only 20"),
        ({"plan.methods": ["poled"]}, "plan.methods: .*did you mean 'pooled'"),
        ({"plan.routings": ["adaptiv"]}, "plan.routings: .*did you mean 'adaptive'"),
        ({"plan.methods": ["worker-llo"], "plan.responses": ["binary"]}, "need a slider"),
        ({"plan.show": [True]}, r"add \[assistant\]"),
        ({"plan.reviews": [10]}, "set review.price"),
        ({"plan.max_miss_rate": None, "plan.audit_price": 1.0}, "set plan.audit_miss_rate"),
        ({"plan.max_gold_positives": 0}, "too little gold"),
        ({"plan.max_miss_rate": 5}, "plan.max_miss_rate: should be less than 1"),
        ({"undetermined": ["crowd.people.count"]}, "not a parameter"),
        ({"tasks.count": 1_000_000}, "at most 200,000 tasks"),
        ({"undetermined": ["crowd.people.lerning_rate"]}, "undetermined: 'crowd.people.lerning"),
        (
            {"contest.routing": "open", "contest.blocks": [{"trials": 9, "prevalence": 0.5}]},
            "labor",
        ),
        ({"tasks.table": "synthetic", "active": {}}, r"\[active\]: a plan labels every task"),
    ],
)
def test_what_cannot_be_planned_is_refused(small, overrides, message):
    with pytest.raises(ScenarioError, match=message):
        labelsim.plan(small(overrides), jobs=1)


def test_the_command_prints_the_plan_and_spares_a_users_file(small, tmp_path):
    source = tmp_path / "mine.toml"
    source.write_text(scenario_text(small({"name": "<script>x</script>", "plan.votes": [3]})))
    done = CliRunner().invoke(app, ["plan", str(source), "--out", str(tmp_path / "out")])
    assert done.exit_code == 0 and "Buy 3 answers per task" in done.output
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()
    (tmp_path / "frontier.csv").write_text("mine")
    refused = CliRunner().invoke(app, ["plan", str(source), "--out", str(tmp_path)])
    assert refused.exit_code == 2 and (tmp_path / "frontier.csv").read_text() == "mine"


def test_a_winner_that_fails_its_fresh_contests_gives_way_to_a_safer_one(small, monkeypatch):
    limit = {"plan.max_miss_rate": 0.15, "costs.miss": 1.0, "plan.contests": 120}
    scenario = small(limit | {"plan.votes": [5], "plan.methods": ["mean"]})
    monkeypatch.setattr("labelsim.planner.search.margin", lambda contests: -1.3)
    monkeypatch.setattr("labelsim.planner.finals.MORE_MARGIN", (0.0, 2.5))
    found = labelsim.plan(scenario, jobs=1)
    (first, failed), *_ = found.finalists.items()
    assert failed["limits_held"].mean() < 0.9
    assert found.limits_met and found.scenario.threshold < first.threshold


@pytest.mark.parametrize(
    "rules", [{"contest.qualification": 10}, {"contest.blocks": [{"trials": 10, "gold_share": 1}]}]
)
def test_a_plan_asks_for_the_gold_that_its_forecast_counts_on(small, rules):
    found = labelsim.plan(small(rules | {"plan.gold_shares": [0], "plan.votes": [3]}), jobs=1)
    assert labelsim.simulate(found.scenario)["gold"].any()
    assert "no gold" not in " ".join(found.findings[:2]) and "Prepare " in found.findings[1]


def test_a_table_without_gold_is_planned_without(small):
    table = {"tasks": {"table": "synthetic", "count": 100}, "gold": {}, "plan.votes": [3]}
    unset = dict.fromkeys(["plan.gold_prevalences", "plan.gold_shares", "plan.gold_counts"])
    assert "Deal no gold." in said(labelsim.plan(small(table | unset), jobs=1))


def test_a_stream_with_no_positive_is_refused(small):
    with pytest.raises(labelsim.ScenarioError, match=r"set tasks\.count"):
        labelsim.plan(small({"tasks.count": 4, "tasks.prevalence": 0.02}))
