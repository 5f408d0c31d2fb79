import os

import numpy as np
import pytest

import labelsim
from labelsim.engine.tasks.bundled_tables import BUNDLED
from labelsim.engine.tasks.tables import population, table_tasks
from labelsim.papers.dropout.experiment import study_tables
from labelsim.scenarios.draws import Draws

TEXT = """id,size,ratio,grade,colour,class
a,1,0.5,low,red,ill
b,?,0.25,high,blue,well
c,3,,med,green,Ill
d,4,1.5,LOW,red,well
e,5,2,?,,well
"""
LAYOUT = {
    "target": "class",
    "positive": ["ill"],
    "ignore": ["id"],
    "levels": {"grade": ["low", "med", "high"]},
}
NAN = np.nan


def load(**keys):
    keys = {key.replace("__", "."): value for key, value in keys.items()}
    return labelsim.load_scenario("dropout", {"sweep": {}, **keys})


def read(folder, text=TEXT, **layout):
    path = folder / "table.csv"
    path.write_text(text, encoding="utf-8")
    return population(load(tasks={"table": str(path), **LAYOUT, **layout}).tasks).table


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace(",", ";").replace(".", ","),
        "\ufeffPatients of 2024\n\n" + TEXT.replace("\n", "\r\n") + ",,,,,\n",
        TEXT.replace("ratio,", " ratio ,").replace("class", "CLASS").replace("?", "NA"),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(TEXT.splitlines())),
    ],
)
def test_a_table_is_read_alike_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert table.names[:4] == ["size", "ratio", "grade", "colour = blue"]
    assert table.truth.tolist() == [1, 0, 1, 0, 0]
    expected = [
        [1, 0.5, 0, 0, 0, 1],
        [NAN, 0.25, 2, 1, 0, 0],
        [3, NAN, 1, 0, 1, 0],
        [4, 1.5, 0, 0, 0, 1],
        [5, 2, NAN, NAN, NAN, NAN],
    ]
    np.testing.assert_array_equal(table.attributes, expected)


def test_positive_values_match_as_text_and_a_yes_no_target_needs_none(tmp_path):
    text = "x,truth\n1,1.0\n2,0\n3,1\n"
    bare = {"target": "truth", "ignore": [], "levels": {}}
    for positive, truth in (([1], [1, 0, 1]), (["0"], [0, 1, 0]), ([], [1, 0, 1])):
        assert read(tmp_path, text, **bare, positive=positive).truth.tolist() == truth


def truths(folder, classes, positive):
    rows = (f'{number},"{name}"' for number, name in enumerate(classes))
    text = "\n".join(["x,class", *rows])
    return read(folder, text, positive=positive, ignore=[], levels={}).truth.tolist()


@pytest.mark.parametrize("stray", ["sick.", "Sick", " SICK. ", "sick\N{NO-BREAK SPACE}"])
def test_case_outer_spaces_and_a_full_stop_make_no_new_class(tmp_path, stray):
    assert truths(tmp_path, ["sick", "well", stray], ["sick"]) == [1, 0, 1]


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        *(("sick", f"sick{mark}") for mark in (*"!?,;:*-_", "..", " .", "\N{ZERO WIDTH SPACE}")),
        *(("sick", stray) for stray in ("'sick'", "(Sick)", ".sick", "si ck", "\u201csick\u201d")),
        *(("very sick", stray) for stray in ("very_sick", "very-sick", "VerySick")),
        ("stage 2", "stage_2"),
        ("1", "'1'"),
    ],
)
def test_a_class_that_only_marks_part_from_a_positive_one_is_refused(tmp_path, usual, stray):
    with pytest.raises(labelsim.InputError, match=f"line 4: .* differs from '{usual}' only"):
        truths(tmp_path, [usual, "well", stray], [usual])
    assert truths(tmp_path, [usual, "well", stray], [usual, stray]) == [1, 0, 1]


@pytest.mark.parametrize(
    "classes", ["1 -1", "15 1.5", "5 .5", "A A-", "BBB BBB- BBB+", ">50K <=50K", "C C# C++", "* **"]
)
def test_signs_and_marks_within_numbers_do_part_classes(tmp_path, classes):
    first, *others = classes.split()
    assert truths(tmp_path, [first, *others], [first]) == [1] + [0] * len(others)


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        (TEXT, {"ignore": ["id", "raito"]}, "Did you mean 'ratio'"),
        (TEXT, {"target": "clas"}, "Did you mean 'class'"),
        (TEXT, {"positive": ["il"]}, "never holds 'il'. Did you mean"),
        (TEXT, {"positive": []}, "Set tasks.positive"),
        (TEXT, {"positive": ["ill", "well"]}, "needs both classes"),
        (TEXT, {"ignore": []}, "'id' holds 5 different texts"),
        (TEXT, {"levels": {"grade": ["low", "high"]}}, "line 4: 'med'.*tasks.levels"),
        (TEXT, {"levels": {"grade": ["low", "Low"]}}, "twice"),
        (TEXT, {"ignore": ["id", "size", "ratio", "grade", "colour"]}, "no attribute"),
        (TEXT.replace("d,4", "d,4o"), {}, "line 5: '4o' in column 'size' is not a number"),
        (TEXT.replace("red", "2 kg").replace("blue", "3 kg"), {}, "2 kg.*not a number"),
        (TEXT.replace("d,4", "d,inf"), {}, "line 5.*not finite"),
        (TEXT.replace("blue,well", "blue,?"), {}, "line 3.*is no class"),
        (TEXT.splitlines()[0], {}, "has no rows"),
    ],
)
def test_a_faulty_table_is_refused_when_the_scenario_loads(tmp_path, text, layout, message):
    with pytest.raises(labelsim.InputError, match=message):
        read(tmp_path, text, **layout)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tasks__table": "whine"}, "did you mean 'wine'"),
        ({"tasks__table": "wine", "tasks__count": 179}, "lower tasks.count"),
        ({"tasks__table": "wine", "gold__share": 0.2, "gold__count": 178}, "lower gold.count"),
        ({"gold__share": 0.2, "gold__prevalence": 0.5}, "until gold.count is set"),
        ({"tasks__rotations": 4}, "cannot be rotated"),
        ({"tasks__target": "class"}, "synthetic table"),
    ],
)
def test_settings_that_a_table_cannot_meet_are_refused(keys, message):
    with pytest.raises(labelsim.ScenarioError, match=message):
        load(**keys)


def test_a_changed_file_is_read_again(tmp_path):
    assert read(tmp_path).attributes[0, 0] == 1
    os.utime(tmp_path / "table.csv", (0, 0))
    assert read(tmp_path, TEXT.replace("a,1", "a,70")).attributes[0, 0] == 70


def test_gold_is_a_disjoint_part_that_leaves_the_production_tasks_alone():
    def tasks(gold_prevalence):
        keys = {"tasks__table": "breast-cancer", "tasks__count": 200, "tasks__prevalence": 0.1}
        gold = {"gold__count": 100, "gold__share": 0.2, "gold__prevalence": gold_prevalence}
        return table_tasks(load(**keys, **gold), Draws(1))

    rare, even = tasks(0.2), tasks(0.5)
    assert (even.truth[:200].sum(), even.truth[200:].sum(), len(set(even.source))) == (20, 50, 300)
    np.testing.assert_array_equal(rare.cues[:200], even.cues[:200])


def test_a_prevalence_without_a_count_takes_all_the_rows_that_it_can():
    tasks = table_tasks(load(tasks__table="iris", tasks__prevalence=0.2), Draws(1))
    assert np.bincount(tasks.truth).tolist() == [100, 25]


@pytest.mark.parametrize("table", BUNDLED)
def test_difficulty_is_standard_normal_and_follows_the_attributes(table):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    tasks = table_tasks(load(tasks__table=table), Draws(1))
    features = scale(tasks.cues)
    margin = LogisticRegression().fit(features, tasks.truth).decision_function(features)
    for truth in (0, 1):
        difficulty = tasks.difficulty[tasks.truth == truth]
        assert (difficulty.mean(), difficulty.std()) == pytest.approx((0, 1), abs=0.2)
        assert np.corrcoef(difficulty, margin[tasks.truth == truth] * (1 - 2 * truth))[0, 1] > 0.8


def test_the_public_tables_have_their_stated_shapes(shared):
    tables = {name: population(t).table for name, t in study_tables(shared / "data").items()}
    assert tables["car"].attributes.shape == (1728, 6)
    assert tables["car"].truth.mean() == pytest.approx(0.3, abs=1e-3)
    assert np.isnan(tables["breast_cancer_wisconsin"].attributes).sum() == 16
    assert tables["audit_risk"].attributes.shape == (776, 24)


def test_a_point_beside_decimal_commas_is_not_guessed_at(tmp_path):
    text = "id;size;ratio;grade;class\na;1.682;0,45;low;ill\nb;950;0,5;high;well\n"
    with pytest.raises(labelsim.InputError, match=r"1\.682.*thousands separator"):
        read(tmp_path, text)
