"""Files as a release wrote them. They are never regenerated: every later release must open them."""

import os
import tomllib
from pathlib import Path

import pytest

import labelsim
from labelsim.engine.loading import arms_of
from labelsim.scenarios.files import built_in, scenario_text
from labelsim.scenarios.overrides import dotted
from labelsim.scenarios.schema import FORMAT

STORED = sorted(Path(__file__).parent.glob("format-*/*.toml"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_scenario_opens_whole(path):
    written = dotted(tomllib.loads(path.read_text(encoding="utf-8")))
    loaded = dotted(labelsim.load_scenario(path).model_dump(exclude_none=True))
    empty = {key for key, value in written.items() if value == {}}
    assert empty <= {*loaded, *(key.rpartition(".")[0] for key in loaded)}
    assert all(loaded[key] == written[key] for key in written.keys() - empty)


def load(tmp_path, text, overrides=None):
    (tmp_path / "mine.toml").write_text(text)
    return labelsim.load_scenario(tmp_path / "mine.toml", overrides)


@pytest.mark.skipif("TEST_SEED" in os.environ, reason="these numbers are those of one seed")
@pytest.mark.parametrize(
    ("text", "answers", "yeses", "sliders"),
    [
        ('name = "mine"', 44526, 10906, 12555.84),
        (
            'contest.told = 0.1\ncrowd.a.preset = "students"\n'
            'crowd.b = { preset = "expert", bias = 0.3 }',
            *(93238, 19399, 21954.42),
        ),
        ('format = 1\ncontest = { miss_weight = 3.0, routing = "fixed" }', 10180, 3590, 4014.39),
    ],
)
def test_format_1_answers_as_labelsim_0_1_0_did(tmp_path, text, answers, yeses, sliders):
    table = labelsim.simulate(load(tmp_path, text))
    assert (len(table), table["label"].sum()) == (answers, yeses)
    assert table["probability"].to_numpy(float).sum() == pytest.approx(sliders, abs=0.05)


def test_format_1_keeps_its_presets_when_swept_set_or_written_back(tmp_path):
    def sensitivities(scenario):
        people = [arm.scenario.crowd["people"] for arm in arms_of(scenario)]
        assert not any(group.feedback_step for group in people)
        return [group.sensitivity for group in people]

    swept = load(tmp_path, '[sweep]\n"crowd.people.preset" = ["students", "expert"]')
    assert (
        sensitivities(swept) == sensitivities(load(tmp_path, scenario_text(swept))) == [1.28, 3.8]
    )
    students = load(tmp_path, 'crowd.people.preset = "students"')
    assert sensitivities(labelsim.load_scenario(students, {"crowd.people.preset": "novice"})) == [
        1.7
    ]


@pytest.mark.parametrize(
    ("text", "overrides", "file_format"),
    [
        ("", {"seed": 2}, 2),
        ("seed = 2", {"gold.feedback": False, "contest.blocks": [{"trials": 9}]}, 1),
        ("seed = 2", {"format": 2}, 2),
        ("seed = 2", {"assistant.show": True}, 2),
        ("format = 1\ntasks.feedback = true", {}, 1),
        ("tasks.feedback = true", {}, 2),
        ("crowd.people.feedback_step = 0.1", {}, 2),
        ("contest.blocks = [{ trials = 9, miss_weight = 2.0 }]", {}, 2),
        ('sweep."seed, crowd.people.price" = [[1, 0.1], [2, 0.2]]', {}, 2),
        ("sweep.gold = [{ share = 0.1 }, { share = 0.2 }]", {}, 1),
    ],
)
def test_a_file_without_a_format_is_old_unless_it_cannot_be(tmp_path, text, overrides, file_format):
    assert load(tmp_path, text, overrides).format == file_format


@pytest.mark.parametrize("name", built_in())
def test_built_in_scenarios_state_the_current_format(name):
    assert tomllib.loads(built_in()[name])["format"] == FORMAT
