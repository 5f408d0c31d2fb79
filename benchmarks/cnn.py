"""A slice of the paper's grid in both modes, against a plain PyTorch loop with one fit per point.

With a GPU the slice has the paper's size: 750 images of 224 pixels, and 5 to 25 epochs.
"""

import argparse
import os
import tempfile
import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from timing import show_ratio
from torch.nn.functional import binary_cross_entropy_with_logits

from labelsim.analysis.cnn.backbones import device
from labelsim.analysis.cnn.cells import Cell
from labelsim.analysis.cnn.features import backbone_of, features_of
from labelsim.analysis.cnn.finetuning import Finetuned
from labelsim.analysis.cnn.fits import TrainingSet
from labelsim.analysis.cnn.heads import Frozen, standardising
from labelsim.analysis.cnn.pictures import Photo, stacked
from labelsim.analysis.cnn.tuning import cross_entropy, grid
from labelsim.logs.images import read_images
from labelsim.scenarios.model import Model

ON_GPU = torch.cuda.is_available()


def timed(job):
    """Every job ends by copying its result from the device, so a GPU has finished by then."""
    clock = time.perf_counter if ON_GPU else time.process_time
    start = clock()
    return job(), clock() - start


def labelled_pictures(data, count):
    """Pictures, and soft labels as noisy as a crowd's."""
    random = np.random.default_rng(0)
    if data is None:
        truth = (random.random(count) < 0.2).astype(int)
        pictures = list(map(Cell, truth.tolist(), random.normal(0, 0.2, count).tolist()))
    else:
        images = read_images(data / "cells" / "labels.csv")
        truth, pictures = images.truth([], "")[:count], list(map(Photo, images.files[:count]))
    return pictures, random.binomial(9, 0.15 + 0.65 * truth) / 9


def one_split(labels, seed=0):
    rows = np.arange(len(labels))
    return TrainingSet(rows[rows % 5 > 0], labels[rows % 5 > 0], seed), rows[::5]


def plain_fit(body, width, inputs, training, test, setting, epochs):
    head = torch.nn.Linear(width, 1)
    torch.nn.init.zeros_(head.weight)
    torch.nn.init.zeros_(head.bias)
    network = torch.nn.Sequential(deepcopy(body), head).to(inputs.device).train()
    adam = torch.optim.Adam(network.parameters(), setting.learning_rate, weight_decay=setting.l2)
    seen, offset = inputs[training.rows], training.base_log_odds
    labels = torch.tensor(training.labels, dtype=torch.float32, device=inputs.device)
    for order in training.orders(epochs):
        for batch in torch.tensor(order, device=inputs.device).split(setting.batch_size):
            adam.zero_grad()
            log_odds = network(seen[batch])[:, 0] + offset
            binary_cross_entropy_with_logits(log_odds, labels[batch]).backward()
            adam.step()
    with torch.no_grad():
        return network.eval()(inputs[test])[:, 0].cpu().numpy() + offset


def plain_grid(body, width, inputs, training, test, settings, epochs):
    return np.array(
        [
            [plain_fit(body, width, inputs, training, test, setting, length) for length in epochs]
            for setting in settings
        ]
    )


def heads(data, backbone):
    model = Model(backbone=backbone, image_size=64)
    pictures, labels = labelled_pictures(data, 750)
    features, (training, test), points = (
        features_of(pictures, model),
        one_split(labels),
        grid(model),
    )
    centre, scale = standardising(features[training.rows])
    inputs = torch.tensor((features - centre) / scale)
    trainer = Frozen(features, model)
    trainer.held_out(training, test, points[0][:1], [1])  # compiles
    ours, seconds = timed(lambda: trainer.held_out(training, test, *points))
    theirs, peer = timed(
        lambda: plain_grid(torch.nn.Identity(), features.shape[1], inputs, training, test, *points)
    )
    show_ratio("frozen, whole grid on cached features", seconds, peer, "each head in turn")
    gap = np.abs(cross_entropy(ours, labels[test]) - cross_entropy(theirs, labels[test])).max()
    print(f"  largest difference in validation loss: {gap:.1e}")


def whole_networks(data, backbone):
    slice_ = Model(backbone=backbone, learning_rates=[1e-4, 5e-4], l2=[1e-3], batch_sizes=[16])
    size = {"image_size": 224, "batch_sizes": [16, 32]}
    model = slice_.model_copy(
        update=size if ON_GPU else {"image_size": 64, "epochs": [1, 2, 3, 4, 5]}
    )
    pictures, labels = labelled_pictures(data, 750 if ON_GPU else 120)
    (training, test), points, loaded = one_split(labels), grid(model), backbone_of(model)
    body = deepcopy(loaded.body).to(memory_format=torch.contiguous_format)
    pixels = torch.tensor(stacked(pictures, model.image_size), device=device())
    inputs = ((pixels - loaded.mean) / loaded.std).permute(0, 3, 1, 2).contiguous()
    trainer = Finetuned(pictures, model)
    for setting in points[0] if ON_GPU else points[0][:1]:  # warms both up
        trainer.held_out(training, test, [setting], [1])
        plain_fit(body, loaded.width, inputs, training, test, setting, 1)

    theirs, peer = timed(lambda: plain_grid(body, loaded.width, inputs, training, test, *points))
    ours, seconds = timed(lambda: trainer.held_out(training, test, *points))
    show_ratio(f"finetune on {device()}, {theirs[..., 0].size} grid points", seconds, peer, "plain")
    frozen, seconds = timed(
        lambda: Frozen(features_of(pictures, model), model).held_out(training, test, *points)
    )
    show_ratio("frozen with its features, same points", seconds, peer, "plain fine-tuning")
    reseeded = trainer.held_out(one_split(labels, 1)[0], test, *points)
    fits = {"plain": theirs, "finetune": ours, "finetune reseeded": reseeded, "frozen": frozen}
    for name, log_odds in fits.items():
        losses = cross_entropy(log_odds, labels[test])
        print(f"  validation loss, {name}: best {losses.min():.4f}, mean {losses.mean():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="use the real cells in this folder's cells/")
    parser.add_argument("--backbone", default=Model().backbone, help="the paper's is googlenet")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["LABELSIM_CACHE"] = empty
        heads(arguments.data, arguments.backbone)
        whole_networks(arguments.data, arguments.backbone)
