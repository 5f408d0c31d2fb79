import contextlib

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import labelsim
from labelsim.engine.loading import arms_of
from labelsim.scenarios.files import built_in, scenario_text
from labelsim.scenarios.overrides import parse_assignment


@pytest.fixture
def load(tmp_path):
    def from_text(text, overrides=None):
        path = tmp_path / "mine.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return labelsim.load_scenario(path, overrides)

    return from_text


def test_an_empty_file_has_the_defaults(load):
    loaded = load("")
    assert (loaded.tasks.count, loaded.gold.count, loaded.people, loaded.labels.votes) == (
        750,
        580,
        75,
        9,
    )
    assert loaded.threshold == 0.5
    assert load("[costs]\nmiss = 9").threshold == pytest.approx(0.1)


@pytest.mark.parametrize("name", built_in())
def test_a_written_scenario_reads_back_with_the_same_arms(load, name):
    original = labelsim.load_scenario(name)
    again = load(scenario_text(original))
    assert [arm.scenario.model_dump() for arm in arms_of(again)] == [
        arm.scenario.model_dump() for arm in arms_of(original)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gold]\nprevalance = 0.5", "gold.prevalance.*did you mean 'prevalence'"),
        ("[Gold]\ncount = 5", "did you mean 'gold'"),
        ("[crowd.a]\nsensitivty = 2", "crowd.a.sensitivty.*did you mean 'sensitivity'"),
        ("[crowd.a]\ncuont = 2", "did you mean 'count'"),
        ("[crowd]\ncount = 2", "as in crowd.people.count"),
        ("[crowd.a]\n[sweep]\n'crowd.people.bias' = [0, 1]", "did you mean 'a'"),
        ("[contest]\nvotes = 3", "did you mean 'labels.votes'"),
        ("[[contest.blocks]]\ntrials = 5\nanounce = true", "did you mean 'announce'"),
        ("[gold]\nprevalence = 20", "gold.prevalence.*less than or equal to 1"),
        ("[gold]\nprevalence = nan", "gold.prevalence"),
        ("[gold]\nprevalence = 0,5", "line 2.*decimals a point"),
        ("[tasks]\ncount = true", "tasks.count"),
        ("[labels]\nmethods = ['meen']", "did you mean 'mean'"),
        ("[contest]\nrouting = 'Fixed'", "did you mean 'fixed'"),
        ("[crowd.a]\nmodel = 'os:system'", "unknown annotator model"),
        ("[crowd.a]\npreset = 'student'", "did you mean 'students'"),
        ("[tasks]\ntarget = 'class'", "needs tasks.table"),
        ("[sweep]\n'gold.prevalence' = [0.2, 7]", "arm gold.prevalence = 7"),
        ("[sweep]\n'gold.prevalence' = 0.2", "valid list"),
        ("[sweep]\n'gold.prevalence' = []", "at least one value"),
        ("[sweep]\n'gold.prevalence' = [0.2, 0.2]", "listed twice"),
        ("[sweep]\n'crowd.poeple.count' = [20, 30]", "did you mean 'people'"),
        ("[sweep]\n'gold.count, gold.share' = [[1, 0.1], [2]]", "list of 2 values"),
        (f"[sweep]\nseed = {list(range(100))}\n'gold.count' = {list(range(100))}", "5,000 arms"),
        ("format = 3", "upgrade labelsim"),
        ("a = " + "[" * 50 + "]" * 50, "nested"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("seed = " + "9" * 5000, "not valid TOML"),
        ("#" * 3_000_000, "at most"),
        ("name = 'é'".encode("utf-16"), "save the scenario as UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named_with_its_file_and_remedy(load, text, message):
    with pytest.raises(labelsim.ScenarioError, match=f"mine.toml: .*{message}"):
        load(text)


def test_a_file_saved_on_windows_reads_the_same(load):
    text = "[gold]\nprevalence = 0.5\n"
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)


def test_an_arm_keeps_its_groups_other_settings(load):
    arms = arms_of(
        load("[crowd.a]\ncount = 12\nbias = 0.7\n[sweep]\ncrowd.a.sensitivity = [1.0, 2.0]")
    )
    groups = [arm.scenario.crowd for arm in arms]
    assert [(list(g), g["a"].count, g["a"].bias, g["a"].sensitivity) for g in groups] == [
        (["a"], 12, 0.7, 1.0),
        (["a"], 12, 0.7, 2.0),
    ]


def test_a_sweep_may_change_a_groups_model_or_preset(load):
    arms = arms_of(load("[sweep]\n'crowd.people.model' = ['signal-detection', 'guesser']"))
    assert arms[1].scenario.crowd["people"].model_extra == {"yes_rate": 0.5}
    field, students = arms_of(load("[sweep]\n'crowd.people.preset' = ['field', 'students']"))
    assert (
        field.scenario.crowd["people"].sensitivity != students.scenario.crowd["people"].sensitivity
    )


def test_setting_or_editing_a_key_ends_its_sweep_and_its_uncertainty(load):
    demo = labelsim.load_scenario("feedback-prevalence", {"gold.prevalence": np.float64(0.35)})
    assert [arm.scenario.gold.prevalence for arm in arms_of(demo)] == [0.35, 0.35]
    fitted = """
        [crowd.a]
        bias = 1.0
        difficulty = 0.1
        [[uncertainty]]
        'crowd.a.bias' = 1.0
        'crowd.a.difficulty' = 0.1
    """
    for changed in (load(fitted, {"crowd.a.bias": 0.5}), load(fitted.replace("1.0", "0.5", 1))):
        assert changed.uncertainty == [{"crowd.a.difficulty": 0.1}]


@pytest.mark.parametrize(
    ("text", "value"),
    [("a=0.5", 0.5), ("a = true", True), ("a=binary", "binary"), ('a=["x"]', ["x"])],
)
def test_set_takes_a_toml_value_or_a_bare_word(text, value):
    assert parse_assignment(text) == ("a", value)


KEYS = st.sampled_from(
    [
        "tasks",
        "gold",
        "crowd",
        "people",
        "contest",
        "blocks",
        "labels",
        "sweep",
        "count",
        "share",
        "model",
        "trials",
        "methods",
        "seed",
        "table",
        "uncertainty",
        "active",
        "preset",
        "gold.count",
        "crowd.people.count",
        "contest.blocks.0.trials",
        "tasks.table",
        "a,b",
    ]
)
LEAVES = st.integers(-2, 10**10) | st.floats() | st.booleans() | st.text(max_size=6) | st.dates()
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=400)
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.dictionaries(KEYS, VALUES, max_size=1))
def test_any_settings_load_or_are_refused_with_a_message(tmp_path_factory, content, overrides):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text(tomli_w.dumps(content), encoding="utf-8")
    with contextlib.suppress(labelsim.ScenarioError, labelsim.InputError):
        assert labelsim.load_scenario(path, overrides).replicates >= 1


def test_sweeping_a_whole_table_keeps_its_other_keys(load):
    swept = load("[crowd.a]\ncount = 30\n[sweep]\n'crowd.a' = [{bias = 1.0}, {model = 'guesser'}]")
    assert [(arm.scenario.people, arm.scenario.crowd["a"].model) for arm in arms_of(swept)] == [
        (30, "signal-detection"),
        (30, "guesser"),
    ]
    with pytest.raises(labelsim.ScenarioError, match="swept twice"):
        load("[sweep]\n'gold.prevalence' = [0.2, 0.6]\ngold = [{share = 0.3}]")


def test_a_preset_takes_effect_on_a_scenario_that_is_already_resolved(load):
    resolved = load("[crowd.a]\npreset = 'novice'\nlearning_rate = 0.3")
    again = labelsim.load_scenario(resolved, {"crowd.a.preset": "expert"})
    assert again.crowd == load("[crowd.a]\npreset = 'expert'\nlearning_rate = 0.3").crowd
