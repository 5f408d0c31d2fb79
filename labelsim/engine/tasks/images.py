"""Tasks that are images: a user's own, or drawn cells."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from labelsim.agents.signal_detection import SignalDetectionSettings, task_hardness
from labelsim.agents.tasks import TaskSet
from labelsim.analysis.cnn import require_extra
from labelsim.analysis.cnn.cells import Cell
from labelsim.analysis.cnn.difficulty import held_out_hardness, normal_scores
from labelsim.analysis.cnn.features import features_of
from labelsim.analysis.cnn.pictures import Photo, Picture
from labelsim.engine.tasks.image_split import share_out
from labelsim.logs.files import file_digest
from labelsim.logs.images import ImageList, read_images
from labelsim.progress import progress_lines
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.model import Model
from labelsim.scenarios.schema import Scenario
from labelsim.sim.tasks import synthetic_tasks

MOST_DRAWN = 1_000_000


def check_images(scenario: Scenario) -> None:
    """Refuse what is wrong with `tasks.images` or `[model]`, without decoding any image."""
    tasks, model, draws = scenario.tasks, scenario.model, Draws(scenario.seed)
    if model is not None and tasks.table is not None:
        raise ScenarioError("[model] trains on images, not on tasks.table; remove one of them")
    if model is not None or scenario.active is not None or tasks.difficulty is None:
        require_extra()
    if tasks.images is not None:
        images, truth = labelled_images(scenario)
        if tasks.difficulty is not None:
            images.scores(tasks.difficulty)
        groups = image_groups(images)
        groups = groups[share_out(scenario, truth, groups, draws)[0].source]
    elif (tasks.count or 0) > MOST_DRAWN:
        raise ScenarioError(f"[model] draws at most {MOST_DRAWN:,} cells; lower tasks.count")
    else:
        drawn = synthetic_tasks(scenario, draws)
        groups = drawn.source[: drawn.production]
    if model is not None:
        check_model(model, groups)


def check_model(model: Model, groups: np.ndarray) -> None:
    if model.weights is not None and not Path(model.weights).is_file():
        raise ScenarioError(f"model.weights: there is no file {model.weights}; check the path")
    if (count := len(np.unique(groups))) < model.folds:
        raise ScenarioError(
            f"model.folds is {model.folds}, but the images to train on make only {count} separate "
            "groups; add images, or lower model.folds"
        )


def image_tasks(scenario: Scenario, draws: Draws) -> TaskSet:
    """Production and gold from `tasks.images`. A task's `source` is its image's row."""
    images, truth = labelled_images(scenario)
    groups = image_groups(images)
    production, gold = share_out(scenario, truth, groups, draws)
    if scenario.tasks.difficulty is not None:
        hardness = images.scores(scenario.tasks.difficulty)
    else:
        # The default backbone, so that arms with different models share one crowd.
        offline = scenario.model if scenario.model and scenario.model.weights else None
        hardness = held_out_hardness(_turned_features(images, 0, offline or Model()), truth, groups)
    source = np.r_[production.source, gold.source]
    return TaskSet(
        len(production.source),
        len(gold.source),
        truth[source],
        normal_scores(hardness, truth)[source],
        source,
        np.r_[production.rotation, gold.rotation].astype(np.int8),
    )


def image_files(scenario: Scenario) -> list[Path]:
    return _listed(scenario).files


def image_groups(images: ImageList) -> np.ndarray:
    """A code shared by images that must stay together: those of a `group`, and identical files."""
    groups = pd.factorize(images.groups())[0]
    contents = pd.factorize(np.array([file_digest(file) for file in images.files]))[0]
    if contents.max() + 1 == len(contents):
        return groups
    size = len(groups)
    links = coo_array((np.ones(size), (groups, size + contents)), (2 * size, 2 * size))
    return connected_components(links, directed=False)[1][groups]


def task_groups(scenario: Scenario, tasks: TaskSet) -> np.ndarray:
    """For each task, a code shared by its rotations and the rest of its group."""
    if scenario.tasks.images is None:
        return tasks.source
    return image_groups(_listed(scenario))[tasks.source]


def task_pictures(scenario: Scenario, tasks: TaskSet, rows: np.ndarray) -> list[Picture]:
    if scenario.tasks.images is None:
        looks = tasks.truth, task_hardness(tasks, _keenest(scenario)), tasks.rotation, tasks.source
        return list(map(Cell, *(column[rows].tolist() for column in looks)))
    files, turns = image_files(scenario), _turns(scenario, tasks)
    return [Photo(files[tasks.source[row]], int(turns[row])) for row in rows]


def image_features(
    scenario: Scenario, tasks: TaskSet, rows: np.ndarray | None = None
) -> np.ndarray:
    """The backbone's features for these tasks, or for all."""
    model = scenario.model or Model()
    rows = np.arange(len(tasks)) if rows is None else rows
    if scenario.tasks.images is None:
        cells = task_pictures(scenario, tasks, rows)
        return features_of(cells, model, progress_lines("Features of drawn cells, in batches"))
    # Of the whole list, so that every replicate and arm finds them cached.
    images = _listed(scenario)
    needed, which = np.unique(_turns(scenario, tasks)[rows], return_inverse=True)
    by_turn = np.array([_turned_features(images, turns, model) for turns in needed.tolist()])
    return by_turn[which, tasks.source[rows]]


def _keenest(scenario: Scenario) -> SignalDetectionSettings:
    """Those to whom the classes overlap least, so that nobody sees more than a drawn cell holds."""
    groups = [
        SignalDetectionSettings(**group.model_extra or {})
        for group in scenario.crowd.values()
        if group.model == "signal-detection" and group.count
    ]
    return min(groups, key=lambda people: people.difficulty, default=SignalDetectionSettings())


def _turns(scenario: Scenario, tasks: TaskSet) -> np.ndarray:
    """Only negatives are repeated in rotations, so each image starts from a turn of its own.

    Otherwise a network would learn that whatever lies on its side is negative.
    """
    if scenario.model and scenario.model.augment:  # it sees every turn anyway
        return np.zeros_like(tasks.rotation)
    if scenario.tasks.rotations == 1:
        return tasks.rotation
    start = (4 * Draws(0).stream("first turn").random(tasks.source.max() + 1)).astype(int)
    return (start[tasks.source] + tasks.rotation) % 4


def _turned_features(images: ImageList, turns: int, model: Model) -> np.ndarray:
    progress = progress_lines(f"Features of {images.source.name}, in batches")
    return features_of([Photo(file, turns) for file in images.files], model, progress)


def _listed(scenario: Scenario) -> ImageList:
    assert scenario.tasks.images is not None
    return read_images(scenario.tasks.images)


def labelled_images(scenario: Scenario) -> tuple[ImageList, np.ndarray]:
    images = _listed(scenario)
    return images, images.truth(scenario.tasks.positive, "tasks.positive")
