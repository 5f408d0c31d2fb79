import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import labelsim
from labelsim.agents import ANNOTATORS
from labelsim.agents.heuristics import TreeSettings
from labelsim.engine.active.learners import ask_oracle, oracle_scenario
from labelsim.engine.tasks.bundled_tables import bundled_cells
from labelsim.engine.tasks.tables import table_tasks
from labelsim.papers.dropout import assumptions
from labelsim.papers.dropout.assumptions import WORLDS, draw_table, measure_world, rehearsed_gain
from labelsim.papers.dropout.claims import area_checks
from labelsim.papers.dropout.experiment import HEURISTICS, PAPER_ARMS
from labelsim.papers.dropout.readings import CHOICES, READINGS, measure_readings
from labelsim.papers.scorecard import scorecard
from labelsim.scenarios.active import Active, Display
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario, Tasks


def areas(gains, lead):
    """Twenty pairs in which the strategies lead random queries, and drop-out adds to that."""
    index = pd.MultiIndex.from_product([range(10), HEURISTICS], names=["table", "heuristic"])
    base = pd.Series(np.linspace(100, 900, 20), index)
    columns = {("random", "none"): base}
    for strategy, scale in (("entropy", 2), ("density", 1)):
        columns[strategy, "none"] = base + lead
        columns[strategy, "dropout"] = base + lead + scale * gains
    return pd.DataFrame(columns)


def test_verdicts_follow_the_areas():
    gains = np.tile([1.0, 3.0], 10) + np.linspace(-0.5, 0.5, 20)

    def missed(aulc):
        card = scorecard(area_checks(aulc))
        return set(card.loc[card["verdict"] == "misses", "claim"])

    assert not missed(areas(gains, 2))
    assert missed(areas(gains, -2)) == {"D4", "D5"}
    assert missed(areas(gains - 2, 2)) == {"D1", "D2", "D3", "D4", "D5"}


def test_any_two_choices_meet_in_all_their_values_equally_often():
    readings = pd.DataFrame(READINGS)
    for one, other in combinations(CHOICES, 2):
        counts = pd.crosstab(readings[one], readings[other]).to_numpy()
        assert (counts == len(readings) / len(CHOICES[one]) / len(CHOICES[other])).all()
    defaults = {**TreeSettings().model_dump(), **Display().model_dump(), **Active().model_dump()}
    assert READINGS[0].items() <= defaults.items()


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_a_readings_shared_curves_are_those_of_its_own_scenario(heuristic):
    scenario, draws = Scenario(tasks=Tasks(table="iris", count=60), seed=1), Draws(1, 0)
    scores = measure_readings(scenario, 0, heuristic)
    oracle = ANNOTATORS[heuristic].Settings
    for reading, own in list(zip(READINGS, scores, strict=True))[::37]:
        for arm, aulc in zip(PAPER_ARMS, own.aulc, strict=True):
            keys = {
                f"{table}.{key}": value
                for table, kind in {
                    "active": Active,
                    "display": Display,
                    "crowd.oracle": oracle,
                }.items()
                for key, value in (reading | arm._asdict()).items()
                if key in kind.model_fields
            }
            alone = oracle_scenario(keys | {"crowd.oracle.model": heuristic})
            assert ask_oracle(alone, table_tasks(scenario, draws), draws).summary()["aulc"] == aulc


def test_a_plane_through_the_medians_parts_only_the_tables_that_say_so():
    def separable(name):
        table = draw_table(WORLDS[name], Draws(1))
        model = LogisticRegression(C=1e6, max_iter=1000).fit(table.attributes, table.truth)
        return model.score(table.attributes, table.truth) > 0.99

    assert separable("all assumptions met") and separable("20% positive")
    assert not separable("classes overlap") and not separable("curved boundary")


@pytest.mark.parametrize(
    ("world", "sign"), [("all met, two attributes", 1), ("yes/no attributes", -1)]
)
def test_dropout_gains_where_the_paper_derives_it_and_loses_on_ties(world, sign):
    points = pd.DataFrame(measure_world(Scenario(), number, world)[0] for number in range(150))
    assert sign * (points["dropout"] - points["none"]).mean() > 2


def test_a_rehearsal_on_known_rows_tells_where_dropout_gains(tmp_path):
    cues = np.random.default_rng(0).standard_normal((1000, 2))
    gains = []
    for name, score in (("even", cues.sum(axis=1)), ("one", cues[:, 0])):
        path = tmp_path / f"{name}.csv"
        pd.DataFrame(cues, columns=["a", "b"]).assign(truth=score > 0).to_csv(path, index=False)
        table = Tasks(table=str(path))
        gains.append(np.mean([rehearsed_gain(table, HEURISTICS[0], seed) for seed in range(5)]))
    assert gains[0] > assumptions.LEAST_GAIN > gains[1]


def test_a_reproduction_on_a_folder_of_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(assumptions, "TABLES_EACH", 2)
    few = READINGS[::11]
    for module in ("readings", "specifications"):
        monkeypatch.setattr(f"labelsim.papers.dropout.{module}.READINGS", few)
    (tmp_path / "tables").mkdir()
    layouts = {"iris": ["virginica"], "wine": ["class_0"]}
    for name in layouts:
        bundled_cells(name)[::3].to_csv(tmp_path / "tables" / f"{name}.csv", index=False)
    index = {name: {"positive": positive} for name, positive in layouts.items()}
    (tmp_path / "tables" / "tables.json").write_text(json.dumps(index))
    result = labelsim.reproduce("dropout", data=tmp_path, jobs=1)
    assert result.scorecard["claim"].unique().tolist() == [f"D{n}" for n in range(1, 7)]
    readings, shares = result.tables["readings"], result.tables["choices"].set_index("choice")
    assert readings[list(CHOICES)].to_dict("records") == few
    assert shares.loc["regrows = true", "D6"] == readings.loc[readings["regrows"], "D6"].mean()
    assert result.tables["rule"]["table"].tolist() == ["iris", "iris", "wine", "wine"]
    controls = result.tables["controls"].set_index(["policy", "against"])
    runs = result.tables["tables"].query("strategy != 'random'")
    means = 100 * runs.groupby(["hide", "table"])["mean_accuracy"].mean()
    over_tables = stats.ttest_rel(means["dropout"], means["none"]).confidence_interval()
    assert controls.loc[("dropout", "none"), "high"] == pytest.approx(over_tables.high)
    aulc = result.tables["tables"].query("strategy == 'entropy'").set_index("hide")["aulc"]
    expected = stats.ttest_rel(aulc["dropout"], aulc["none"]).confidence_interval()
    assert result.scorecard.loc[0, ["low", "high"]].tolist() == pytest.approx(list(expected))


@pytest.mark.parametrize("text", [None, "{", "[]", "{}", '{"a": {"targt": "x"}}', '{"a": {}}'])
def test_a_faulty_folder_is_refused(tmp_path, text):
    (tmp_path / "tables").mkdir()
    if text is not None:
        (tmp_path / "tables" / "tables.json").write_text(text)
    with pytest.raises(labelsim.InputError, match=r"tables\.json|a\.csv"):
        labelsim.reproduce("dropout", data=tmp_path)
