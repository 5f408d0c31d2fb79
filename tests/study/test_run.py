import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import labelsim
from labelsim.cli import app

SCENARIO = """
name = "<script>alert(1)</script>"
replicates = 5
[crowd."=SUM(A1)"]
count = 20
[labels]
methods = ["mean", "worker-llo", "worker-crowd-llo"]
[costs]
miss = 3.0
[contest]
miss_weight = 5.0
[sweep]
"gold.prevalence" = [0.1, 0.5]
"contest.response, name" = [["binary", "../../out"], ["probability", "=1+1"]]
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "mine.toml").write_text(SCENARIO)
    result = CliRunner().invoke(
        app, ["run", str(folder / "mine.toml"), "--out", str(folder / "out")]
    )
    assert result.exit_code == 0, result.output
    return folder / "out", result.output


def test_the_summary_has_one_row_per_arm_stage_method_and_metric(ran):
    summary = pd.read_csv(ran[0] / "summary.csv")
    assert list(summary) == [
        "gold.prevalence",
        "contest.response",
        "name",
        "stage",
        "method",
        "metric",
        "mean",
        "low",
        "high",
        "run_low",
        "run_high",
        "n",
    ]
    assert not summary.duplicated(list(summary)[:6]).any()
    assert set(summary.loc[summary["contest.response"] == "binary", "method"]) == {"mean"}
    assert "methods that need a slider are left out" in ran[1]
    assert "has not been checked against real people" in ran[1]


def test_intervals_and_paired_differences_follow_from_the_replicates(ran):
    chosen = "stage == 'crowd' and method == 'mean' and metric == 'brier'"
    values = (
        pd.read_parquet(ran[0] / "replicates.parquet")
        .query(chosen)["value"]
        .to_numpy()
        .reshape(4, 5)
    )
    row = pd.read_csv(ran[0] / "summary.csv").query(chosen).iloc[0]
    assert (row["low"], row["high"]) == pytest.approx(
        tuple(stats.ttest_1samp(values[0], 0).confidence_interval())
    )
    assert row["run_low"] < row["low"] < row["high"] < row["run_high"]
    gap = pd.read_csv(ran[0] / "differences.csv").query(chosen).iloc[0]
    assert (gap["low"], gap["high"]) == pytest.approx(
        tuple(stats.ttest_rel(values[1], values[0]).confidence_interval())
    )


def test_the_saved_scenario_gives_the_same_numbers(ran):
    again = labelsim.run(ran[0] / "scenario.toml").replicates
    pd.testing.assert_frame_equal(
        again, pd.read_parquet(ran[0] / "replicates.parquet"), check_exact=True
    )


def test_names_stay_text_and_inside_the_folder(ran):
    page = (ran[0] / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert 'src="http' not in page and page.count('src="data:image/png') == len(
        list(ran[0].glob("figures/*"))
    )
    assert "'=1+1" in set(pd.read_csv(ran[0] / "summary.csv")["name"])
    assert set(pd.read_csv(ran[0] / "judgments/arm-1-replicate-0-leaderboard.csv")["group"]) == {
        "'=SUM(A1)"
    }
    assert {path.name for path in ran[0].parent.iterdir()} == {"mine.toml", "out"}


def test_scores_and_costs_match_a_count_by_hand(scenario):
    prices = {"costs.miss": 3.0, "costs.gold_positive": 0.5, "costs.gold_negative": 0.1}
    study = scenario(prices | {"contest.routing": "fixed", "replicates": 1})
    table = labelsim.simulate(study)
    tasks = table[~table["gold"]].groupby("task").agg({"probability": "mean", "truth": "first"})
    wrong = ((tasks["probability"] > 0.25) != tasks["truth"]).groupby(tasks["truth"]).sum()
    ranked = (table.groupby("worker").size() >= 200).sum()
    spend = 0.02 * len(table) + sum(study.contest.prizes[:ranked]) + 116 * 0.5 + 464 * 0.1
    summary = labelsim.run(study).summary.query("stage == 'crowd' and method == 'mean'")
    ours = summary.set_index("metric")["mean"]
    assert ours["miss_rate"] == pytest.approx(wrong[1] / 150)
    assert ours["judgments_per_task"] == 9
    assert ours["spend"] == pytest.approx(spend)
    assert ours["cost"] == pytest.approx(spend + 3 * wrong[1] + wrong[0])


def test_more_votes_and_more_gold_give_better_labels(scenario):
    curves = labelsim.run(scenario({"labels.refits": 9, "replicates": 6})).curves
    chosen = "method == 'worker-crowd-llo' and metric == 'brier'"
    assert curves["sizes"].query(chosen)["mean"].is_monotonic_decreasing
    by_gold = curves["refits"].query(chosen)["mean"].to_numpy()
    assert by_gold[-1] == pytest.approx(curves["sizes"].query(chosen)["mean"].iloc[-1])
    assert by_gold[-1] < 0.8 * by_gold[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"gold.share": 0, "replicates": 1},
        {"gold.prevalence": 0, "tasks.prevalence": 0},
        {"tasks.prevalence": 1, "labels.votes": 1, "crowd.people.count": 1},
        {"contest.deadline": 0},
        {
            "contest.response": "binary",
            "labels.methods": ["worker-llo", "mean"],
            "labels.refits": 2,
        },
        {
            "contest.blocks": [{"trials": 50, "prevalence": 0.5}],
            "sweep.labels.methods": [["mean"], ["crowd-llo"]],
        },
    ],
)
def test_degenerate_studies_still_report(scenario, tmp_path, settings):
    results = labelsim.run(scenario({"crowd.people.count": 12} | settings), tmp_path)
    assert results.findings[0][:20] in (tmp_path / "report.html").read_text()
    assert not np.isinf(results.summary["mean"]).any()


def test_a_mistake_exits_2_with_one_message_and_writes_nothing(tmp_path):
    arguments = [
        "run",
        "feedback-prevalence",
        "--set",
        "gold.prevalance=0.5",
        "--out",
        str(tmp_path / "out"),
    ]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2
    assert result.output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_every_command_has_an_example_and_help_imports_nothing_heavy():
    for command in app.registered_commands:
        assert "Example: labelsim" in CliRunner().invoke(app, [command.name, "--help"]).output
    probe = "import sys, labelsim.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_a_printed_scenario_is_a_starting_point(tmp_path):
    assert "feedback-prevalence" in CliRunner().invoke(app, ["scenarios"]).output
    (tmp_path / "mine.toml").write_text(CliRunner().invoke(app, ["scenarios", "study2"]).output)
    assert labelsim.load_scenario(tmp_path / "mine.toml") == labelsim.load_scenario("study2")


def crowd_rows(results, metric):
    return results.summary.query("stage == 'crowd' and method == 'mean' and metric == @metric")


def test_a_contest_that_yields_no_labels_misses_everything_and_is_paid_for(scenario):
    results = labelsim.run(scenario({"contest.min_score": 1.0, "crowd.people.count": 10}))
    assert crowd_rows(results, "miss_rate")[["mean", "n"]].to_numpy().tolist() == [[1, 3]]
    assert crowd_rows(results, "spend")["mean"].item() > 40


def test_no_misses_does_not_mean_that_none_can_happen(scenario):
    flawless = {"sensitivity": 20, "difficulty": 0, "count": 12}
    row = crowd_rows(labelsim.run(scenario({"crowd.people": flawless})), "miss_rate").iloc[0]
    wilson = stats.binomtest(0, 450).proportion_ci(method="wilson")
    assert (row["mean"], row["low"], row["high"]) == pytest.approx((0, 0, wilson.high))


def test_arms_with_other_prices_are_not_rivals(scenario):
    findings = labelsim.run(scenario({"sweep.costs.miss": [1.0, 20.0]})).findings
    assert "the price of a miss" in findings[0] and "With misses at 1 each" in findings[0]
    assert "With misses at 20 each" in findings[0]


def test_crowd_recalibration_copes_with_thinly_answered_gold(scenario):
    thin = {"contest.routing": "fixed", "gold.share": 0.1, "labels.methods": ["crowd-llo"]}
    summary = labelsim.run(scenario(thin | {"replicates": 8})).summary
    assert summary.query("stage == 'crowd' and metric == 'miss_rate'")["mean"].item() < 0.25
