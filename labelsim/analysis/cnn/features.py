"""A pretrained backbone's view of pictures, computed once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelsim.analysis.cnn.pictures import Picture, stacked
from labelsim.analysis.cnn.shared_cache import digest, remembered
from labelsim.logs.files import file_digest
from labelsim.progress import Progress
from labelsim.scenarios.model import Model

if TYPE_CHECKING:
    from labelsim.analysis.cnn.backbones import Backbone

CHUNK = 128

_loaded: dict[str, "Backbone"] = {}


def backbone_key(model: Model) -> str:
    weights = model.weights and file_digest(Path(model.weights))
    return digest(model.backbone, model.layer, weights, model.image_size, model.crop, model.augment)


def backbone_of(model: Model) -> "Backbone":
    """Shared between callers, so copy it before training it. The latest one stays in memory."""
    from labelsim.analysis.cnn.backbones import pretrained

    key = backbone_key(model)
    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = pretrained(model)
    return _loaded[key]


def features_of(
    pictures: Sequence[Picture], model: Model, progress: Progress | None = None
) -> np.ndarray:
    """Pictures x features."""

    def compute(chunk: Sequence[Picture]) -> np.ndarray:
        from labelsim.analysis.cnn.backbones import outputs

        loaded = backbone_of(model)
        return outputs(loaded, stacked(chunk, loaded.size, model.crop))

    backbone = backbone_key(model)
    chunks = (pictures[first : first + CHUNK] for first in range(0, len(pictures), CHUNK))
    jobs = [
        (digest(backbone, [picture.key for picture in chunk]), partial(compute, chunk))
        for chunk in chunks
    ]
    return np.concatenate(remembered("features", jobs, progress))
