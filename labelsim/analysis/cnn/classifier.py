"""A trained network, which can be saved and can label new images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from scipy.special import expit

from labelsim.analysis.cnn.backbones import Backbone, load_weights, outputs, read_tensors
from labelsim.analysis.cnn.features import CHUNK
from labelsim.analysis.cnn.libraries import published
from labelsim.analysis.cnn.network import Network
from labelsim.analysis.cnn.pictures import Photo, stacked
from labelsim.analysis.metrics import decide
from labelsim.logs import limits
from labelsim.logs.errors import InputError
from labelsim.logs.files import replacing
from labelsim.logs.images import read_images
from labelsim.outputs import check_outputs, record_output
from labelsim.progress import Progress
from labelsim.scenarios.errors import ScenarioError

_NOTE = "labelsim"


class Card(BaseModel, frozen=True):
    """How a model was made. It is saved with the weights."""

    format: Literal[1, 2] = 2
    backbone: str
    layer: str | None = None
    image_size: int = Field(ge=32, le=1024)
    crop: float = Field(1, ge=0.2, le=1)
    augment: bool = False
    training: str
    epochs: int
    learning_rate: float
    l2: float
    batch_size: int
    threshold: float = Field(gt=0, lt=1)
    """A probability above this is labelled positive."""
    images: int
    """How many it was trained on."""
    held_out_auc: float | None
    """Cross-validated, against the labels and not the truth. None if they are of one class."""

    @property
    def summary(self) -> str:
        agreement = (
            "All the labels fall on one side of the threshold, so no AUC could be measured."
            if self.held_out_auc is None
            else f"Cross-validated AUC against the labels: {self.held_out_auc:.3f}. "
            "That is agreement with the labels, whose bias the network inherits."
        )
        if self.held_out_auc is not None and self.held_out_auc < 0.6:
            agreement += "\nThe model is little better than chance. Train it on more images."
        return (
            f"Trained {self.backbone} ({self.training}) on {self.images:,} labelled images: "
            f"{self.epochs} epochs, learning rate {self.learning_rate:g}, L2 {self.l2:g}, "
            f"batches of {self.batch_size}.\n{agreement}"
        )


@dataclass(frozen=True, repr=False)
class Classifier:
    network: Network
    """A torch module from images x size x size x 3 bytes to log-odds."""
    card: Card

    def __repr__(self) -> str:
        return f"<Classifier {self.card}>"

    def predict(self, images: str | Path, progress: Progress | None = None) -> pd.DataFrame:
        """`file`, `probability` and `label` for an image, a folder of them, or a CSV list."""
        listed = read_images(images)
        log_odds = np.empty(len(listed.files))
        for first in range(0, len(log_odds), CHUNK):
            photos = list(map(Photo, listed.files[first : first + CHUNK]))
            pixels = stacked(photos, self.card.image_size, self.card.crop)
            log_odds[first : first + CHUNK] = outputs(self.network, pixels)
            if progress:
                progress(first + len(photos), len(log_odds))
        probability = expit(log_odds)
        label = decide(probability, self.card.threshold).astype(np.int8)
        return pd.DataFrame({"file": listed.names, "probability": probability, "label": label})

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write one safetensors file that needs no download.

        Only a model that labelsim saved there is replaced, unless `force`.
        """
        check_outputs("train", [], others=[Path(path)], force=force)
        weights = self.network.state_dict()
        tensors = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        with replacing(Path(path)) as scratch:
            # `save_file` would make a file that only its owner can read.
            scratch.write_bytes(save(tensors, {_NOTE: self.card.model_dump_json()}))
        record_output("train", Path(path))


def load_classifier(path: Path) -> Classifier:
    limits.check_file(path, 10 * limits.TABLE_BYTES)
    if not _is_model(path):
        raise InputError(f"{path} is not a model. Give a file that `labelsim train` saved.")
    tensors, notes = read_tensors(path)
    try:
        card = Card.model_validate_json(notes[_NOTE])
        backbone = Backbone(card.backbone, card.image_size, card.augment)
        backbone.end_at(card.layer)
        if card.format == 1 and backbone.from_torchvision:  # all were trained with ResNet's scaling
            backbone.scale_as(published("resnet18"))
        network = Network(backbone, 0.0, 0.0)
        load_weights(network, tensors)
    except (ValidationError, ScenarioError, RuntimeError):
        raise InputError(
            f"{path} is damaged, or was saved by a later version. Upgrade labelsim and timm, or "
            "train it again."
        ) from None
    return Classifier(network, card)


def _is_model(path: Path) -> bool:
    try:
        with safe_open(path, "pt") as file:
            return _NOTE in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False
