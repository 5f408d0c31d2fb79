import pytest

import labelsim
from labelsim.planner.sensitivity import scaled, undetermined_parameters
from labelsim.scenarios.files import scenario_text

SKILL, WEIGHT = "crowd.people.sensitivity", "crowd.people.feedback_step"


def test_the_default_crowd_is_doubted_unless_the_user_gave_values():
    def keys(overrides):
        return [
            parameter.key
            for parameter in undetermined_parameters(labelsim.load_scenario("plan", overrides))
        ]

    assert keys({}) == [SKILL, "crowd.people.difficulty", WEIGHT]
    assert SKILL not in keys({SKILL: 2.0})
    assert keys({"undetermined": []}) == []
    assert keys({"undetermined": ["tasks.prevalence"]}) == ["tasks.prevalence"]


def test_scaling_reaches_a_fits_plausible_values_and_stays_in_range(small):
    rate = "crowd.people.learning_rate"
    draws = [{rate: 0.7, SKILL: 1.0}, {rate: 0.2, SKILL: 2.0}]
    scenario = small({rate: 0.7, SKILL: 1.0, "undetermined": [rate], "uncertainty": draws})
    doubled = scaled(scenario, undetermined_parameters(scenario)[0], 2.0)
    assert doubled.crowd["people"].learning_rate == 1.0
    assert doubled.uncertainty == [{rate: 1.0, SKILL: 1.0}, {rate: 0.4, SKILL: 2.0}]


def test_a_plan_that_needs_skilled_people_does_not_survive_halving_their_skill(small):
    inert = ["crowd.people.told_weight", "crowd.people.seconds"]
    parameters = {"undetermined": [SKILL, "crowd.people.bias", *inert], "crowd.people.bias": 0.0}
    limit = {
        "plan.max_miss_rate": 0.15,
        "plan.methods": ["mean"],
        "plan.contests": 120,
        "plan.votes": [3],
    }
    limit["plan.thresholds"] = [0.8]
    skill = {SKILL: 3.0, "crowd.people.sensitivity_spread": 0.0, "costs.miss": 1.0}
    found = labelsim.plan(small(parameters | limit | skill), jobs=1)
    halved, doubled = found.robustness.to_dict("records")
    assert (halved["value"], doubled["value"]) == (1.5, 6.0)
    assert not halved["survives"] and halved["limits_held"] < 0.5
    assert doubled["limits_held"] > 0.7 and doubled["cost"] < halved["cost"]
    words = " ".join(found.findings)
    assert f"The pilot could not determine the people's skill ({SKILL})" in words
    assert "With the people's skill halved, the limits hold in" in " ".join(found.caveats)
    assert "neither halved nor doubled: people's lean" in words and "seconds" not in words


def test_a_choice_is_overturned_where_another_is_clearly_cheaper(small):
    skill = {SKILL: 3.2, "crowd.people.sensitivity_spread": 0.0, "crowd.people.difficulty": 0.0}
    found = labelsim.plan(small(skill | {"undetermined": [SKILL], "plan.votes": [1, 3]}), jobs=1)
    assert found.settings["labels.votes"] == 3
    assert found.robustness["better"].tolist() == ["", "1 answer per task"]
    assert found.robustness["saving"][1] == pytest.approx(2 * 200 * 0.05 / 0.8, rel=0.25)


def test_what_the_plan_assumes_comes_with_pilots_that_run(small, tmp_path):
    parameters = [WEIGHT, "crowd.people.feedback_fade", "crowd.people.slider_gain"]
    choices = {"plan.votes": [5], "plan.gold_prevalences": [0.2, 0.8]}
    found = labelsim.plan(small({"undetermined": parameters} | choices), jobs=1)
    by_key = found.robustness.groupby("parameter")["recommendation"].first()
    assert "feedback on gold" in by_key[WEIGHT] and by_key[parameters[2]] == "a slider"
    assert set(found.pilots) == {"feedback", "response"}

    (tmp_path / "pilot.toml").write_text(scenario_text(found.pilots["feedback"]))
    summary = labelsim.run(tmp_path / "pilot.toml", jobs=1).summary
    misses = summary[(summary["stage"] == "individual") & (summary["metric"] == "miss_rate")]
    low, high = misses[misses["method"] == "mean"].sort_values("gold.prevalence")["mean"]
    assert low > high + 0.1
