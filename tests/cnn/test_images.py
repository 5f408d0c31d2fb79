import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import spearmanr

import labelsim
from labelsim.agents.signal_detection import SignalDetection
from labelsim.analysis.cnn.cells import Cell, _Slide
from labelsim.analysis.cnn.difficulty import held_out_hardness
from labelsim.analysis.cnn.pictures import Photo, stacked
from labelsim.engine.portable import portable
from labelsim.engine.scoring import ScoredContest
from labelsim.engine.tasks.image_split import share_out
from labelsim.engine.tasks.images import image_features, image_groups, image_tasks, task_pictures
from labelsim.logs.errors import InputError
from labelsim.logs.images import read_images
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import changed


def test_a_folder_per_class_and_a_list_agree(photos):
    (photos / "blast" / ".DS_Store").write_text("")
    (photos / "blast" / "Thumbs.db").write_text("")
    folder, table = read_images(photos), read_images(photos / "list.csv")
    truths = dict(zip(table.files, table.truth([], ""), strict=True))
    assert dict(zip(folder.files, folder.truth(["Blast"], ""), strict=True)) == truths
    assert sum(truths.values()) == 40


def test_a_class_that_only_marks_part_from_the_positive_one_is_refused(photos):
    rows = ["file,truth", "blast/01.png,blast", "blast/03.png,Blast!", "mature/00.png,mature"]
    (photos / "stray.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match="'Blast!' would count as negative"):
        read_images(photos / "stray.csv").truth(["blast"], "tasks.positive")


def test_a_list_as_a_spreadsheet_saves_it(photos):
    text = (
        "My cells;;\r\n\r\nFile;Truth;Group\r\nblast\\01.png;Yes;A\r\n;;\r\nmature/00.png;no;a\r\n"
    )
    (photos / "saved.csv").write_text(text + "mature/02.png;NO;\r\n", encoding="utf-8-sig")
    images = read_images(photos / "saved.csv")
    assert images.truth([], "").tolist() == [1, 0, 0]
    assert image_groups(images).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("blast/01.png,1\nmature/gone.png,0", "line 3: 'mature/gone.png' .* names no file"),
        ("blast/01.png,1\nblast/01.png,0", "line 3: .* listed twice"),
        ("blast/01.png,1\nmature/00.png,", "line 3: .* is no class"),
        ("blast/01.png,1\nmature/00.png,1", "only the class '1'"),
        ("blast/01.png,cat\nmature/00.png,dog", "Name it with tasks.positive"),
        ("", "lists no images"),
    ],
)
def test_a_faulty_list_is_refused(photos, rows, message):
    (photos / "bad.csv").write_text(f"file,truth\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_images(photos / "bad.csv").truth([], "tasks.positive")


def test_no_image_in_a_folder_is_passed_over(photos):
    shutil.copy(photos / "blast" / "01.png", photos / "loose.png")
    with pytest.raises(InputError, match=r"loose\.png is in no class's folder"):
        read_images(photos).truth(["blast"], "")
    (photos / "blast" / "phone.heic").write_text("")
    with pytest.raises(InputError, match=r"phone\.heic"):
        read_images(photos)


def test_copies_of_a_file_join_their_groups(photos):
    shutil.copy(photos / "mature" / "00.png", photos / "mature" / "78.png")
    groups = image_groups(read_images(photos / "list.csv"))
    assert len(set(groups)) == 19
    assert groups[1] == groups[79]


@pytest.mark.parametrize(
    ("image", "suffix", "colour"),
    [
        (Image.new("L", (7, 300), 90), "png", (90, 90, 90)),
        (Image.new("I;16", (1, 1), 90 * 257), "tif", (90, 90, 90)),
        (Image.new("I;16", (40, 40), 90 * 257), "png", (90, 90, 90)),
        (Image.new("RGBA", (50, 20), (9, 9, 9, 0)), "png", (255, 255, 255)),
        (Image.new("LA", (50, 20), (0, 255)), "png", (0, 0, 0)),
        (Image.new("RGB", (50, 20), (255, 0, 0)).convert("P"), "gif", (255, 0, 0)),
        (Image.new("CMYK", (500, 400), (0, 255, 255, 0)), "jpg", (255, 0, 0)),
    ],
)
def test_every_kind_of_pixel_becomes_rgb(tmp_path, image, suffix, colour):
    image.save(tmp_path / f"a.{suffix}")
    pixels = Photo(tmp_path / f"a.{suffix}").pixels(32)
    np.testing.assert_allclose(pixels, np.broadcast_to(colour, (32, 32, 3)), atol=1)


def test_a_camera_s_orientation_is_applied(tmp_path):
    upright = Cell(1, 0.0).pixels(32)
    exif = Image.Exif()
    exif[274] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(Photo(tmp_path / "a.png").pixels(32), upright)


@pytest.mark.parametrize("kept", [0, 10, 200])
def test_an_unreadable_image_is_named(photos, scenario, kept):
    broken = photos / "blast" / "07.png"
    broken.write_bytes(broken.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"07\.png cannot be read"):
        labelsim.simulate(scenario(tasks={"images": str(photos / "list.csv")}, gold={}))


@given(
    count=st.none() | st.integers(10, 60),
    gold_count=st.none() | st.integers(5, 30),
    prevalence=st.none() | st.sampled_from([0.2, 0.5]),
    rotations=st.integers(1, 4),
    group_size=st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_gold_and_production_share_no_group(
    count, gold_count, prevalence, rotations, group_size, seed
):
    truth = (np.random.default_rng(seed).random(400) < 0.4).astype(np.int8)
    groups, both = np.arange(400) // group_size, {"prevalence": prevalence, "rotations": rotations}
    wanted = {"tasks": {"count": count, **both}, "gold": {"count": gold_count, **both}}
    streams = share_out(changed(Scenario(), wanted), truth, groups, Draws(seed))
    assert set(groups[streams[0].source]).isdisjoint(groups[streams[1].source])
    for (source, rotation), size in zip(streams, (count, gold_count), strict=True):
        assert len(set(zip(source, rotation, strict=True))) == (size or len(source))
        assert not rotation[truth[source] == 1].any()
        assert rotation.max() < rotations
        if prevalence:
            assert abs(truth[source].sum() - prevalence * len(source)) <= 0.5


@pytest.mark.parametrize("count", [None, 100])
def test_gold_prevalence_leaves_production_alone(count):
    truth = np.arange(300) % 2
    rare, balanced = (
        share_out(
            changed(Scenario(), {"tasks": {"count": count}, "gold.prevalence": prevalence}),
            truth,
            np.arange(300),
            Draws(1),
        )[0]
        for prevalence in (0.2, 0.5)
    )
    np.testing.assert_array_equal(rare, balanced)


def test_the_real_cells_make_the_paper_s_streams(shared):
    images = read_images(shared / "data" / "cells" / "labels.csv")
    truth, stream = images.truth([], ""), {"prevalence": 0.2, "rotations": 4}
    wanted = {"tasks": {"count": 750, **stream}, "gold": {"count": 580, **stream}}
    streams = share_out(changed(Scenario(), wanted), truth, image_groups(images), Draws(1))
    for (source, _), each in zip(streams, (150, 116), strict=True):
        assert np.bincount(truth[np.unique(source)]).tolist() == [each, each]
        assert np.bincount(truth[source]).tolist() == [4 * each, each]


def test_difficulty_follows_a_column_and_is_normal_in_each_class(photos, scenario):
    tasks = {"images": str(photos / "list.csv"), "difficulty": "Hardness"}
    made = image_tasks(scenario(tasks=tasks, gold={"share": 0}, model=None), Draws(1))
    given = read_images(photos / "list.csv").scores("hardness")[made.source]
    for side in (made.truth == 0, made.truth == 1):
        assert spearmanr(given[side], made.difficulty[side]).statistic == pytest.approx(1)
        assert made.difficulty[side].mean() == pytest.approx(0)
        assert made.difficulty[side].std() == pytest.approx(1, abs=0.03)


def test_a_model_finds_the_images_hard_that_look_like_the_other_class():
    random, truth = np.random.default_rng(0), np.arange(300) % 2
    difficulty, features = random.standard_normal(300), random.standard_normal((300, 10))
    features[:, 0] = 6 * (2 * truth - 1) * (0.5 - 0.3 * difficulty)
    hardness = held_out_hardness(features, truth, np.arange(300))
    for side in (truth == 0, truth == 1):
        assert spearmanr(hardness[side], difficulty[side]).statistic > 0.9


def test_a_hard_drawn_cell_looks_like_the_other_class():
    def nucleus(truth, difficulty):
        cells = [Cell(truth, difficulty, specimen=number) for number in range(15)]
        return (stacked(cells, 32)[..., 1] < 100).mean()

    assert nucleus(1, -0.4) > nucleus(1, 0) > nucleus(1, 0.4)
    assert nucleus(0, -0.4) < nucleus(0, 0) < nucleus(0, 0.4) < nucleus(1, 0)
    np.testing.assert_array_equal(Cell(0, 0.3, 1).pixels(32), np.rot90(Cell(0, 0.3).pixels(32)))


def test_cells_are_drawn_from_the_signal_that_the_keenest_people_perceive(scenario, monkeypatch):
    keen = {"count": 6, "difficulty": 0.1, "difficulty_contrast": 0.5, "misleading": 0.1}
    arm = scenario(crowd={"dull": {"count": 6, "difficulty": 0.4}, "keen": keen})
    perceived, make = {}, SignalDetection.__init__

    def note(people, settings, cohort):
        make(people, settings, cohort)
        perceived[settings.difficulty] = people.signal

    monkeypatch.setattr(SignalDetection, "__init__", note)
    tasks, drawn = ScoredContest(arm, 0).outcome.tasks, []
    monkeypatch.setattr(_Slide, "add_white_cell", lambda _, likeness: drawn.append(likeness))
    stacked(task_pictures(arm, tasks, np.arange(len(tasks))), 32)
    np.testing.assert_allclose(drawn, perceived[0.1])


def test_a_photo_s_turn_does_not_betray_its_class(photos, scenario):
    arm = scenario(tasks={"images": str(photos), "positive": ["blast"], "rotations": 4}, gold={})
    tasks = image_tasks(arm, Draws(1))
    pictures = task_pictures(arm, tasks, np.arange(tasks.production))
    assert len(set(pictures)) == tasks.production
    assert {photo.turns for photo in pictures if "blast" in photo.file.parts} == {0, 1, 2, 3}


def test_features_belong_to_each_task_s_picture(photos, scenario):
    from labelsim.analysis.cnn.features import features_of

    arm = scenario(tasks={"images": str(photos / "list.csv"), "rotations": 2}, gold={})
    tasks = image_tasks(arm, Draws(1))
    direct = features_of(task_pictures(arm, tasks, np.arange(len(tasks))), arm.model)
    np.testing.assert_allclose(image_features(arm, tasks), direct, atol=1e-6)


def test_settings_that_cannot_work_are_refused_on_loading(photos, scenario, tiny, monkeypatch):
    with pytest.raises(ScenarioError, match=r"tasks\.count = 100 needs 50 positive"):
        scenario(tasks={"images": str(photos / "list.csv"), "count": 100})
    with pytest.raises(ScenarioError, match=r"model\.weights: there is no file"):
        scenario(model=tiny | {"weights": str(photos / "none.safetensors")})
    with pytest.raises(ScenarioError, match="only 2 separate groups"):
        scenario(tasks={"count": 5, "prevalence": 0.2, "rotations": 4})
    monkeypatch.setattr("labelsim.analysis.cnn.find_spec", lambda name: None)
    with pytest.raises(ScenarioError, match=r"pip install '\.\[cnn\]'"):
        scenario()


def test_a_folder_of_links_gives_the_same_tasks_on_another_machine(photos, scenario, tmp_path):
    (tmp_path / "links").mkdir()
    for kind in ("blast", "mature"):
        (tmp_path / "links" / kind).symlink_to(photos / kind)
    arm = scenario(tasks={"images": str(tmp_path / "links"), "positive": ["blast"]}, gold={})
    here, (changes, contents) = image_tasks(arm, Draws(1)), portable(arm)
    for name, content in contents.items():
        copy = tmp_path / "worker" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
    photos.rename(tmp_path / "gone")
    there = image_tasks(changes.laid_in(tmp_path / "worker", arm), Draws(1))
    np.testing.assert_equal(vars(there), vars(here))
