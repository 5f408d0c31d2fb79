import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import labelsim
from labelsim.cli import app
from labelsim.engine.runner import open_runner
from labelsim.logs.errors import InputError
from labelsim.logs.image_labels import read_image_labels
from labelsim.logs.images import read_images
from labelsim.papers.prevalence.networks import cnn_checks, reproduce_cnn
from labelsim.papers.prevalence.studies import BC, EB, REB, REB_CR
from labelsim.workflows.train import load_model, train, train_simulated


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_resnet18_learns_the_built_in_task_and_inherits_the_labels_bias():
    """The one test that downloads."""
    results = labelsim.run(labelsim.load_scenario("cnn", {"replicates": 1}), jobs=1)
    scores = results.summary.query("stage == 'cnn'").set_index(["metric", "method"])["mean"]
    assert (scores["auc"] > 0.98).all()
    assert scores["miss_rate", "worker-llo"] > scores["miss_rate", "worker-crowd-llo"] + 0.1
    assert "Crowd recalibration takes the network's misses" in results.findings[2]
    assert {"cnn-errors", "cnn-calibration"} <= set(results.figures)


def test_both_modes_run_as_arms_with_one_crowd(scenario, tiny, photos):
    study = scenario(
        tasks={"images": str(photos / "list.csv")},
        gold={},
        model=tiny | {"epochs": [3], "learning_rates": [1e-2]},
        sweep={"model.training": ["frozen", "finetune"]},
    )
    results = labelsim.run(study, jobs=1)
    auc = (
        results.summary.query("metric == 'auc'").set_index(["stage", "model.training"]).sort_index()
    )
    assert (
        auc.loc["crowd", "frozen"]["mean"].tolist() == auc.loc["crowd", "finetune"]["mean"].tolist()
    )
    assert len(auc.loc["cnn"]) == 4
    assert (auc.loc["cnn", "mean"] > 0.6).all()
    assert "cells/list.csv" in " ".join(text for part in results.report.parts for text in part.text)


def test_loading_a_scenario_does_not_import_torch():
    program = "import labelsim, sys; labelsim.load_scenario('cnn'); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("training", ["frozen", "finetune"])
def test_a_saved_model_predicts_new_images_alike(training, scenario, tiny, photos, tmp_path):
    # Fine-tuning at a head's learning rate is chaotic, so its result would follow the processor.
    rate = 2e-3 if training == "finetune" else 1e-2
    settings = tiny | {"training": training, "epochs": [12], "learning_rates": [rate]}
    if training == "frozen":
        settings |= {"crop": 0.8, "augment": True, "layer": "layer3"}
    balanced = {
        "tasks": {"count": 320, "prevalence": 0.5},
        "gold": {"count": 60, "prevalence": 0.5},
    }
    balanced["tasks"]["rotations"] = 1
    model = train_simulated(scenario(model=settings, **balanced), "worker-crowd-llo")
    model.save(tmp_path / "model.safetensors")
    predicted = load_model(tmp_path / "model.safetensors").predict(photos)
    pd.testing.assert_frame_equal(predicted, model.predict(photos))
    blast = predicted["file"].str.startswith("blast")
    assert predicted["probability"][blast].mean() > predicted["probability"][~blast].mean() + 0.3
    one = model.predict(photos / predicted["file"][3])
    assert one["probability"][0] == pytest.approx(predicted["probability"][3], abs=1e-6)


def test_from_a_log_to_predictions_on_the_command_line(photos, tiny, tmp_path):
    # The crowd calls mature cells positive, so a model that read the folders' names would differ.
    answers = [
        f"https://example.org/{file.name},{worker},{int('mature' in file.parts)}"
        for file in photos.rglob("*.png")
        for worker in "abc"
    ]
    log, labels, model, out = (tmp_path / name for name in ("a.csv", "b.csv", "c", "d.csv"))
    log.write_text("\n".join(["task,worker,label", *answers]))
    assert command("aggregate", log, "--out", labels, "--method", "mean").exit_code == 0
    settings = [f"--set=model.{key}={value!r}" for key, value in tiny.items()]
    done = command("train", photos, "--labels", labels, "--out", model, *settings)
    assert "on 80 labelled images" in done.output
    assert command(*shlex.split(done.stdout.splitlines()[-1])[1:]).exit_code == 0
    for _ in range(2):
        assert (done := command("predict", model, photos, "--out", out)).exit_code == 0
    assert command(*shlex.split(done.stdout.splitlines()[-1])[1:]).exit_code == 0
    predicted = pd.read_csv(out)
    assert (predicted["label"] == predicted["file"].str.startswith("mature")).mean() > 0.8

    kept = labels.read_bytes()
    for arguments, message in [
        (("train", photos, "--out", labels), "is not an earlier, unedited output"),
        (("train", photos, "--out", tiny["weights"]), "is not an earlier, unedited output"),
        (("train", photos, "--labels", labels, "--out", labels, "--force"), "another file"),
        (("train", photos, "--out", photos / "blast/01.png", "--force"), "another file"),
        (("train", photos, "--out", tiny["weights"], "--force", *settings), "another file"),
        (("predict", model, photos, "--out", model, "--force"), "another file"),
        (("train", photos, "--out", model), "Name it with --positive"),
        (("train", photos, "--out", model, "--set", "gold.count=3"), "has no effect"),
        (("train", "cnn", "--out", model), "name the method"),
        (("predict", model, photos, "--out", labels), "is not an earlier, unedited output"),
        (("predict", tiny["weights"], photos, "--out", out), "is not a model"),
    ]:
        refused = command(*arguments)
        assert (refused.exit_code, message in refused.output) == (2, True), refused.output
    assert labels.read_bytes() == kept
    assert command("predict", model, photos, "--out", labels, "--force").exit_code == 0
    assert (
        command("train", photos, "--positive=blast", "--out", log, "--force", *settings).exit_code
        == 0
    )
    assert labels.read_bytes() == out.read_bytes() and load_model(log).card.images == 80


def test_the_costs_set_a_model_s_threshold(photos, tiny):
    model = train(photos / "list.csv", overrides={"model": tiny, "costs.miss": 9})
    predicted = model.predict(photos)
    assert predicted["probability"].between(0.1, 0.5).any()
    assert predicted["label"].tolist() == (predicted["probability"] > 0.1).tolist()


def test_tasks_find_their_images_by_any_usual_name(photos):
    images = read_images(photos / "list.csv")
    tasks = [
        "05",
        "mature/04.png",
        "C:\\scans\\03.png",
        "https://example.org/a/%30%32.png?x=1",
        "9",
    ]
    table = pd.DataFrame({"task": tasks, "probability": [0.5, 0.4, 0.3, 0.2, np.nan]})
    rows, probability = read_image_labels(table, images)
    assert (rows.tolist(), probability.tolist()) == ([2, 3, 4, 5], [0.2, 0.3, 0.4, 0.5])


@pytest.mark.parametrize(
    ("tasks", "probability", "message"),
    [
        (["02", "nowhere"], 0.5, "row 2: 'nowhere' .* matches no image"),
        (["other/02.png"], 0.5, "matches no image"),
        (["02", "01"], 0.5, "row 2: '01' .* matches several"),
        (["02", "02.png"], 0.5, "a second time"),
        (["02"], 80, "is not a probability"),
    ],
)
def test_a_label_is_never_given_to_a_guessed_image(photos, tasks, probability, message):
    (photos / "mature" / "01.png").write_bytes(b"")
    with pytest.raises(InputError, match=message):
        table = pd.DataFrame({"task": tasks, "probability": probability})
        read_image_labels(table, read_images(photos))


class AsPublished:
    """Made-up scores with every ordering of the paper, or with each reversed."""

    def __init__(self, sign):
        self.sign = sign

    def field(self, variant, gold, stage, metric):
        value = {BC: 0.3, EB: 0.2, REB: 0.5, REB_CR: 0.1}[variant] - gold
        if stage == "cnn":
            value += 0.02 if metric == "ece" or variant == REB else -0.02
        return np.full(5, self.sign * value)


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "misses")])
def test_each_claim_is_judged_in_the_paper_s_direction(sign, verdict):
    verdicts = {(check.claim, check.verdict) for check in cnn_checks(AsPublished(sign))}
    assert verdicts == {(f"C{number}", verdict) for number in range(1, 7)}


def test_the_scorecard_names_the_images_backbone_and_mode(tiny):
    small = {"replicates": 2, "tasks.count": 200, "model": tiny}
    with open_runner(jobs=1) as runner:
        card = reproduce_cnn(None, runner, overrides=small).scorecard
    assert card["ours"].notna().all()
    assert card["check"].str.endswith("(drawn cells, timm/test_resnet, frozen)").all()
