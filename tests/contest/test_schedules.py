"""What a scenario states about gold, feedback, pay and prevalence is what people meet."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim.engine.contests import play
from labelsim.engine.scoring import ScoredContest
from labelsim.scenarios.section import Section

ROUTINGS = {
    "open": {},
    "fixed": {"contest.routing": "fixed"},
    "adaptive": {"contest.routing": "adaptive", "adaptive.best_share": 1.0},
    "learner": {"active": {"batch": 100, "holdout": 0.0, "strategy": "density"}},
}
every_routing = pytest.mark.parametrize("routing", ROUTINGS.values(), ids=ROUTINGS)
FEW_AND_KEEN = {
    "crowd.people": {"count": 4, "trials": 900, "trials_spread": 0, "rank_pull": 0},
    "contest.hours": 0,
    "tasks.count": 2500,
    "labels.votes": 3,
}
BURSTS = [
    {"name": "burst", "trials": 50, "gold_share": 0.9, "gold_prevalence": 0.8},
    {"name": "work", "trials": 80, "gold_share": 0.0},
]


class Witness:
    """Says no to everything, and keeps all that it is shown."""

    Settings = Section
    pages: ClassVar[list] = []

    def __init__(self, settings, cohort):
        self.pages.clear()
        self.pay = [cohort.miss_weight] * cohort.count

    def answer(self, member, page):
        page["answer"] = 0
        self.pages.append(pd.DataFrame(page.copy()).assign(worker=member, pay=self.pay[member]))

    def tell(self, member, prevalence):
        pass

    def offer(self, member, miss_weight):
        self.pay[member] = miss_weight


@pytest.fixture
def witnessed(scenario, monkeypatch):
    """The judgment table, with what the annotator saw of each trial in the columns `saw_...`."""
    monkeypatch.setitem(labelsim.agents.ANNOTATORS.registered, "witness", Witness)

    def table_of(settings):
        quiet = {"crowd.people.model": "witness", "contest.practice": 0}
        table = labelsim.simulate(scenario(FEW_AND_KEEN | quiet | settings))
        return table.join(pd.concat(Witness.pages, ignore_index=True).add_prefix("saw_"))

    return table_of


@every_routing
def test_every_burst_has_its_gold_though_the_gold_runs_out(scenario, routing):
    schedule = {"contest.blocks": BURSTS, "contest.cycles": 6, "gold.count": 100}
    table = labelsim.simulate(scenario(FEW_AND_KEEN | schedule | routing))
    bursts = table[(table["block"] == "burst") & table["gold"]].groupby(["worker", "stretch"])
    assert bursts["truth"].agg(["size", "sum"]).to_numpy().tolist() == [[45, 36]] * 24
    assert sorted(set(table["stretch"])) == list(range(13))
    assert not table.loc[table["block"] == "work", "gold"].any()
    assert not table[~table["gold"]].duplicated(["task", "worker"]).any()


@every_routing
def test_a_little_gold_keeps_its_share_to_the_end(scenario, routing):
    table = labelsim.simulate(scenario(FEW_AND_KEEN | {"gold.count": 7} | routing))
    assert table.loc[table["trial"] > 300, "gold"].mean() == pytest.approx(0.333, abs=0.04)
    assert "4 people ran out of gold" in table.attrs["notes"][0]


@pytest.mark.parametrize(("gold", "noted"), [(80, False), (70, True)])
def test_repeated_gold_is_noted_only_above_a_quarter_of_the_gold_answers(scenario, gold, noted):
    rules = {"contest.blocks": [{"trials": 100, "gold_share": 1.0}], "gold.share": 0}
    table = labelsim.simulate(scenario(FEW_AND_KEEN | rules | {"gold.count": gold}))
    assert table[table["gold"]].duplicated(["task", "worker"]).sum() == 4 * (100 - gold)
    assert ("ran out of gold" in str(table.attrs.get("notes"))) == noted


def test_gold_that_cannot_be_as_stated_is_refused_or_reported(scenario):
    with pytest.raises(labelsim.ScenarioError, match=r"gold\.share needs gold"):
        scenario({"tasks.table": "synthetic", "gold.share": 0.2})
    table = labelsim.simulate(scenario({"gold.count": 10, "gold.prevalence": 0.02}))
    assert (
        "0.02, 10 tasks are too few to hold both classes; use more (gold.count)"
        in table.attrs["notes"][-1]
    )


def test_labels_rest_on_a_persons_first_answer_to_a_gold_task(scenario):
    contest = ScoredContest(scenario(FEW_AND_KEEN | {"gold.count": 7}), 0)
    assert contest.labelling.answers.on_gold.sum() == 4 * 7


def test_a_share_below_one_trial_a_block_is_met_on_average(scenario):
    block = {"trials": 10, "gold_share": 0.5, "gold_prevalence": 0.04}
    table = labelsim.simulate(scenario({"contest.blocks": [block], "contest.cycles": 1000}))
    assert table.loc[table["gold"], "truth"].mean() == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize(
    ("settings", "block", "cause"),
    [
        ({"gold.prevalence": 0}, {"gold_prevalence": 0.5}, "positive gold"),
        ({"gold.prevalence": 1}, {"gold_prevalence": 0.5}, "negative gold"),
        ({"gold.count": 0}, {"gold_share": 0.5}, "raise gold.count"),
        ({"tasks.table": "synthetic"}, {"gold_share": 0.5}, "raise gold.count"),
        ({"tasks.prevalence": 0}, {"prevalence": 0.5}, "positives"),
        ({"contest.routing": "fixed"}, {"prevalence": 0.5}, "tasks.periods"),
    ],
)
def test_a_block_that_cannot_be_dealt_is_refused(scenario, settings, block, cause):
    with pytest.raises(labelsim.ScenarioError, match=cause):
        labelsim.simulate(scenario(settings | {"contest.blocks": [{"trials": 20, **block}]}))


@pytest.mark.parametrize("routing", ["open", "fixed"])
def test_annotators_see_the_clock_their_sittings_and_gold_that_comes_round(witnessed, routing):
    table = witnessed({"gold.count": 30, "contest.routing": routing})
    np.testing.assert_allclose(table["saw_time"], table["time"] - table["duration"], atol=1e-6)
    meetings = table.groupby(["worker", "task"]).cumcount()
    assert meetings.max() >= 8 and (table["saw_met"] == meetings).all()
    assert not table.duplicated(["worker", "task", "saw_noise"]).mean() > 0.001
    rest = (table["saw_time"] - table.groupby("worker")["time"].shift()).fillna(np.inf)
    assert table["saw_opens_sitting"].sum() >= 12
    assert (rest[table["saw_opens_sitting"]] > 1e-3).all()
    if routing == "open":
        assert (table["saw_opens_sitting"] == (rest > 1e-3)).all()


@every_routing
def test_feedback_and_pay_follow_the_blocks(witnessed, routing):
    blocks = [
        {"name": "all", "trials": 40, "feedback": "all", "miss_weight": 5.0},
        {"name": "none", "trials": 40, "feedback": "none"},
        {"name": "gold", "trials": 40, "feedback": "gold"},
    ]
    rules = {"contest.blocks": blocks, "contest.cycles": 3, "contest.miss_weight": 2}
    table = witnessed(rules | {"tasks.feedback": True, "gold.feedback": False} | routing)
    block, gold = table["block"], table["gold"]
    taught = (block == "all") | (block == "gold") & gold | (block == "other") & ~gold
    assert (table["feedback"] == taught).all()
    assert (table["saw_feedback"] == table["truth"].where(taught, -1)).all()
    assert (table["saw_pay"] == np.where(block == "all", 5, 2)).all()


def test_a_blocks_pay_counts_in_the_score(scenario):
    blocks = [{"trials": 100, "miss_weight": 9.0}]
    rules = {"contest.blocks": blocks, "contest.response": "binary", "contest.min_trials": 0}
    outcome = play(scenario(rules), 0).outcome
    gold, board = outcome.table[outcome.table["gold"]], outcome.leaderboard()
    weight = 1 + 8 * gold["truth"] * (gold["trial"] <= 100)
    earned = weight * (gold["label"] == gold["truth"])
    expected = earned.groupby(gold["worker"]).sum() / weight.groupby(gold["worker"]).sum()
    np.testing.assert_allclose(board["score"], expected[board["worker"]], rtol=1e-6)


def test_the_schedule_curve_gives_each_stretchs_misses(scenario):
    study = scenario({"contest.blocks": BURSTS, "contest.cycles": 3, "replicates": 1})
    curve = (
        labelsim.run(study).curves["schedule"].query("metric == 'miss_rate' and block == 'work'")
    )
    positives = labelsim.simulate(study).query("not gold and truth == 1")
    for place, first in ((2, 51), (4, 181), (6, 311)):
        missed = 1 - positives.loc[positives["trial"].between(first, first + 79), "label"].mean()
        assert curve.set_index("at")["mean"][place] == pytest.approx(missed)


@every_routing
def test_people_meet_a_changing_stream_as_it_changes(scenario, routing):
    stream = {"tasks.periods": [0.5, 0.02, 0.2], "tasks.count": 900, "labels.votes": 3}
    study = scenario(stream | {"contest.hours": 60, "crowd.people.count": 150} | routing)
    table = labelsim.simulate(study).query("not gold")
    tasks = table.groupby("task")[["period", "truth"]].first().groupby("period")["truth"]
    assert tasks.size().tolist() == [300] * 3
    assert tasks.sum().tolist() == [150, 6, 60]
    by_the_clock = table["time"] // (20 * 3600) + 1
    assert (by_the_clock >= table["period"]).all()
    assert (by_the_clock.clip(upper=3) == table["period"]).mean() > 0.85
    assert not table.duplicated(["task", "worker"]).any()


def test_a_period_that_nobody_would_come_for_is_refused(scenario):
    with pytest.raises(labelsim.ScenarioError, match=r"raise contest\.hours to 72"):
        scenario({"tasks.periods": [0.3, 0.1, 0.02], "tasks.period_hours": 24})


def test_a_learner_spreads_its_budget_over_the_periods(scenario):
    stream = {"tasks.periods": [0.4, 0.1], "tasks.count": 400, "labels.votes": 1}
    table = labelsim.simulate(scenario(stream | {"active": {"budget": 60, "holdout": 0.0}}))
    queries = table.query("not gold")
    early = queries["time"] < 12 * 3600
    assert (early.sum(), len(queries)) == (30, 60) and (queries.loc[early, "period"] == 1).all()


def test_labels_are_scored_period_by_period(scenario):
    study = scenario({"tasks.periods": [0.4, 0.1], "contest.routing": "fixed", "replicates": 1})
    curve = labelsim.run(study).curves["periods"]
    curve = curve.query("stage == 'crowd' and method == 'mean' and metric == 'miss_rate'")
    positives = labelsim.simulate(study).query("not gold and truth == 1")
    missed = positives.groupby(["period", "task"])["probability"].mean() <= 0.5
    np.testing.assert_allclose(curve["mean"], missed.groupby("period").mean())


def test_periods_replace_a_twins_uncertain_prevalence(scenario):
    twin = {"tasks.prevalence": 0.3, "uncertainty": [{"tasks.prevalence": 0.3}]}
    study = scenario(twin | {"sweep": {"tasks.periods": [[0.1, 0.02]]}})
    (arm,) = labelsim.engine.loading.arms_of(study)
    assert play(arm.scenario, 0).outcome.tasks.truth[:750].sum() == 45


def test_the_report_gives_the_misses_between_bursts_and_in_each_period(scenario):
    rules = {"contest.blocks": BURSTS, "contest.cycles": 3, "tasks.periods": [0.4, 0.1]}
    results = labelsim.run(scenario(rules))
    work = results.curves["schedule"].query("metric == 'miss_rate' and block == 'work'")["mean"]
    assert f"'work' blocks ({work.iloc[0]:.1%} in the first of 3" in results.findings[-2]
    assert "in period 2 (10.0% positive)" in results.findings[-1]
    assert {"schedule", "periods"} <= set(results.figures)


@every_routing
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("after", "cycles", "starts"), [([], 1, [1]), (BURSTS[1:], 2, [1, 111])])
def test_a_burst_may_be_all_gold(scenario, routing, after, cycles, starts):
    blocks = [{"name": "burst", "trials": 30, "gold_share": 1.0}, *after]
    rules = {"contest.blocks": blocks, "contest.cycles": cycles, "gold.share": 0}
    table = labelsim.simulate(scenario(FEW_AND_KEEN | rules | routing))
    expected = [start + trial for start in starts for trial in range(30)]
    assert table[table["gold"]].groupby("worker")["trial"].agg(sorted).tolist() == [expected] * 4
    assert table.loc[~table["gold"], "task"].nunique() > 1000


def test_blocks_that_leave_no_room_for_work_are_refused(scenario):
    burst = {"trials": 30, "gold_share": 1.0}
    with pytest.raises(labelsim.ScenarioError, match="hardly a task would be labelled"):
        scenario({"contest.blocks": [burst], "contest.cycles": 1000})
    with pytest.raises(labelsim.ScenarioError, match=r"monitor\.share add up to over 1"):
        scenario({"contest.blocks": [burst], "monitor.share": 0.1})


def test_schedules_are_compared_on_one_axis_of_trials_and_with_the_first(scenario):
    rules = {"contest.blocks": [BURSTS[0] | {"trials": 30}, BURSTS[1]], "gold.share": 0}
    sweep = {"contest.cycles, contest.blocks.1.trials": [[1, 630], [2, 300]]}
    results = labelsim.run(scenario(FEW_AND_KEEN | rules | {"sweep": sweep, "replicates": 2}))
    misses, _false_alarms = results.figures["schedule"].axes
    assert [list(line.get_xdata()) for line in misses.lines] == [[660], [330, 660]]
    change = results.differences.query("stage == 'individual' and metric == 'miss_rate'")
    mean, low, high = 100 * change[["mean", "low", "high"]].iloc[0]
    assert results.findings[-2].startswith("With one round, one person misses")
    assert f"miss rate by {mean:+.1f} points ({low:+.1f} to {high:+.1f})" in results.findings[-1]
