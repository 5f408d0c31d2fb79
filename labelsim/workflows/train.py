"""Training one model to keep: on a user's images and labels, or on a simulated contest's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelsim.analysis.cnn import require_extra
from labelsim.analysis.cnn.features import features_of
from labelsim.analysis.cnn.fits import Trainer, TrainingSet
from labelsim.analysis.cnn.heads import Frozen
from labelsim.analysis.cnn.pictures import Photo
from labelsim.analysis.cnn.tuning import CrossValidation
from labelsim.analysis.metrics import decide, score_rows
from labelsim.engine.loading import ScenarioSource, arm_scenario, as_scenario
from labelsim.engine.networks import task_trainer
from labelsim.engine.scoring import ScoredContest, applicable_methods
from labelsim.engine.tasks.images import check_model, image_groups, task_groups
from labelsim.logs.errors import InputError
from labelsim.logs.image_labels import read_image_labels
from labelsim.logs.images import read_images
from labelsim.logs.sources import Source
from labelsim.progress import EPOCHS, Progress, progress_lines
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.model import Model
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import changed

if TYPE_CHECKING:
    from labelsim.analysis.cnn.classifier import Classifier

_OTHER_KEYS = ("seed", "labels.threshold", "costs.miss", "costs.false_alarm")


def train(
    images: str | Path,
    labels: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    positive: str | Sequence[str] = (),
    progress: Progress | None = None,
) -> "Classifier":
    """Tune by cross-validation, then train on every labelled image.

    `images` is a folder or a CSV list. `labels` is what `aggregate` returns or wrote; without it
    the images' own classes are the labels, with those in `positive` as 1. `overrides` sets a
    scenario's `model.*` keys, `seed`, `labels.threshold`, `costs.miss` and `costs.false_alarm`.

    >>> labelsim.train("images", "labels.csv").save("model.safetensors")  # doctest: +SKIP
    """
    require_extra()
    scenario = changed(Scenario(), overrides or {})
    for key in overrides or {}:
        if key.partition(".")[0] != "model" and key not in _OTHER_KEYS:
            raise ScenarioError(
                f"{key} has no effect on training; set model.* or {', '.join(_OTHER_KEYS)}"
            )
    model, listed = scenario.model or Model(), read_images(images)
    if labels is None:
        classes = [positive] if isinstance(positive, str) else positive
        probability = listed.truth(classes, "--positive").astype(float)
        rows = np.arange(len(probability))
    elif positive:
        raise InputError("The labels already say which images are positive. Remove --positive.")
    else:
        rows, probability = read_image_labels(labels, listed)
    if probability.min() == probability.max():
        raise InputError(f"Every label is {probability[0]:g}. Training needs labels that differ.")
    groups = image_groups(listed)[rows]
    check_model(model, groups)
    photos = [Photo(listed.files[row]) for row in rows]
    trainer: Trainer
    if model.training == "frozen":
        trainer = Frozen(features_of(photos, model, progress), model)
    else:
        from labelsim.analysis.cnn.finetuning import Finetuned

        trainer = Finetuned(photos, model, progress_lines(EPOCHS))
    return _trained(trainer, probability, groups, scenario, progress)


def train_simulated(
    scenario: ScenarioSource, method: str | None = None, *, progress: Progress | None = None
) -> "Classifier":
    """The same on one method's labels from a scenario's first contest. A sweep is not applied.

    >>> model = labelsim.train_simulated("cnn", "worker-crowd-llo")  # doctest: +SKIP
    """
    scenario = as_scenario(scenario)
    arm = arm_scenario(scenario, {} if scenario.model else {"model": {}})
    methods = applicable_methods(arm)
    if method is None and len(methods) != 1:
        raise ScenarioError(f"name the method whose labels to train on: {', '.join(methods)}")
    if method is not None and method not in methods:
        raise ScenarioError(unknown("method", method, methods))
    contest = ScoredContest(arm, 0, answered_only=True)
    if contest.only_gold:
        raise ScenarioError("no production answer counted; lower contest.min_trials")
    outcome, rows = contest.outcome, contest.labelling.scored
    probability = contest.probabilities(method or methods[0])[0, rows]
    groups = task_groups(arm, outcome.tasks)[rows]
    check_model(arm.model or Model(), groups)
    return _trained(task_trainer(arm, outcome.tasks, rows), probability, groups, arm, progress)


def load_model(path: str | Path) -> "Classifier":
    """Load what `Classifier.save` wrote. Nothing is downloaded, and nothing in the file is run.

    >>> labelsim.load_model("model.safetensors").predict("new-images")  # doctest: +SKIP
    """
    require_extra()
    from labelsim.analysis.cnn.classifier import load_classifier

    return load_classifier(Path(path))


def _trained(
    trainer: Trainer,
    labels: np.ndarray,
    groups: np.ndarray,
    scenario: Scenario,
    progress: Progress | None,
) -> "Classifier":
    from labelsim.analysis.cnn.classifier import Card, Classifier

    model, draws = scenario.model or Model(), Draws(scenario.seed)
    validation = CrossValidation(trainer, labels, groups, model, draws)
    choice = validation.choose(progress)
    predicted = validation.predictions(choice, progress)
    auc = score_rows(predicted, decide(labels, scenario.threshold))["auc"].mean()
    everything = TrainingSet(np.arange(len(labels)), labels, draws.key("training", "final"))
    network = trainer.network(everything, *choice)
    card = Card(
        backbone=model.backbone,
        image_size=network.backbone.size,
        crop=model.crop,
        augment=model.augment,
        layer=model.layer,
        training=model.training,
        epochs=choice.epochs,
        **choice.setting._asdict(),
        threshold=scenario.threshold,
        images=len(labels),
        held_out_auc=None if np.isnan(auc) else auc,
    )
    return Classifier(network, card)
