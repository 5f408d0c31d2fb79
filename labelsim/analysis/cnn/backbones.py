"""Pretrained networks from torchvision or timm, without their ImageNet classifiers."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from safetensors import SafetensorError, safe_open
from torchvision.models.feature_extraction import create_feature_extractor

from labelsim.analysis.cnn.libraries import (
    Published,
    converted,
    in_torchvision,
    published,
    torchvision_options,
)
from labelsim.logs.errors import InputError
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.model import Model

BATCH = 16

_SIDE_CLASSIFIERS = ("aux1.", "aux2.", "AuxLogits.")


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Backbone(torch.nn.Module):
    """Turns images x size x size x 3 bytes into features. Built with untrained weights."""

    def __init__(self, name: str, size: int | None = None, augment: bool = False) -> None:
        """Without a `size`, it takes the one that its published weights were trained at."""
        super().__init__()
        self.name, self.augment = name, augment
        self.from_torchvision = in_torchvision(name)
        self.published = published(name)
        self.size = size = size or self.published.size
        self.scale_as(self.published)
        try:
            with torch.random.fork_rng([]):
                self.body = self._built(pretrained=False)
                whole = set(self.body.state_dict())
                self._remove_classifier()
            self._measure_width()
        except ScenarioError:
            raise
        except (RuntimeError, AssertionError, ValueError) as fault:
            raise self._wrong_size(fault) from None
        self.removed = whole - set(self.body.state_dict())

    def end_at(self, layer: str | None) -> None:
        """Drop all that follows this layer. Its mean output over the image is the features."""
        if layer is None:
            return
        names = [name for name, _ in self.body.named_modules() if name]
        if layer not in names:
            outer = [name for name in names if name.count(".") <= layer.count(".")]
            raise ScenarioError(f"model.layer: {unknown('layer', layer, outer)}")
        try:
            self.body = _Pooled(create_feature_extractor(self.body, [layer]))
            self._measure_width()
        except (RuntimeError, ValueError, TypeError, AttributeError, AssertionError):
            raise ScenarioError(
                f"model.layer: {self.name} cannot be ended at {layer!r}; choose another layer"
            ) from None

    def _measure_width(self) -> None:
        with torch.no_grad():
            (self.width,) = self.eval()(torch.zeros(1, self.size, self.size, 3))[0].shape

    def scale_as(self, source: Published) -> None:
        for statistic in ("mean", "std"):
            values = 255 * torch.tensor(getattr(source, statistic))
            self.register_buffer(statistic, values, persistent=False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        if not self.augment:
            return self._features(pixels)
        if self.training:
            return self._features(_turned_at_random(pixels))
        turned = (pixels.rot90(turns, (1, 2)).contiguous() for turns in range(4))
        return torch.stack(list(map(self._features, turned))).mean(dim=0)

    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        # The colours stay last in memory, which is the faster layout for convolutions.
        return self.body(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))

    def download(self) -> Mapping[str, torch.Tensor]:
        if not self.published.has_weights:
            raise ScenarioError(
                f"model.backbone: timm publishes no weights for {self.name}; "
                "choose another, or name a file in model.weights"
            )
        try:
            with torch.random.fork_rng([]):
                return self._built(pretrained=True).state_dict()
        except Exception as fault:  # each download client has errors of its own
            if "size mismatch" in str(fault):
                raise self._wrong_size("its weights cannot be resized") from None
            raise ScenarioError(
                f"model.backbone: the weights of {self.name} could not be downloaded "
                f"({str(fault).partition(chr(10))[0]}); check the connection, or name a local "
                "file in model.weights"
            ) from None

    def adopt(self, weights: Mapping[str, torch.Tensor], source: str) -> None:
        """Take all weights from `weights`, which may also hold a classifier but nothing else."""
        if faults := self._faults(weights):
            # A library's conversion fails in its own ways on another network's weights.
            with suppress(LookupError, RuntimeError, ValueError, AssertionError, AttributeError):
                weights = converted(weights, self.body)
                faults = self._faults(weights)
        if faults:
            resized = self.published.fixed_size and self.size != self.published.size
            raise InputError(
                f"{source} does not hold the weights of {self.name}: {faults[0]}. "
                "Set model.backbone to the network that it was saved from"
                f"{', and model.image_size to the size' * resized}."
            )
        own = self.body.state_dict()
        load_weights(self.body, {key: weights.get(key, value) for key, value in own.items()})

    def _faults(self, weights: Mapping[str, torch.Tensor]) -> list[str]:
        own = self.body.state_dict()
        faults = [
            f"{key} is missing" if key not in weights else f"{key} has another shape"
            for key, value in own.items()
            if not key.endswith("num_batches_tracked")
            and (key not in weights or weights[key].shape != value.shape)
        ]
        return faults + [
            f"{key} belongs to no layer"
            for key in weights
            if key not in own and key not in self.removed and not key.startswith(_SIDE_CLASSIFIERS)
        ]

    def _built(self, pretrained: bool) -> Any:
        if not self.from_torchvision:
            size = self.size if self.published.fixed_size else None
            return timm.create_model(self.name.removeprefix("timm/"), pretrained, img_size=size)
        if pretrained:
            return torchvision.models.get_model(self.name, weights="DEFAULT")
        return torchvision.models.get_model(self.name, **torchvision_options(self.name, self.size))

    def _wrong_size(self, fault: object) -> ScenarioError:
        return ScenarioError(
            f"model.image_size: {self.name} cannot take images of {self.size} pixels ({fault}); "
            f"remove the key to use the {self.published.size} that it was trained at"
        )

    def _remove_classifier(self) -> None:
        if not self.from_torchvision:
            self.body.reset_classifier(0)
            return
        layers = self.body.named_modules()
        linear = [name for name, layer in layers if isinstance(layer, torch.nn.Linear)]
        if not linear:
            raise ScenarioError(
                f"model.backbone: {self.name} has no linear classifier to replace; choose another"
            )
        self.body.set_submodule(linear[-1], torch.nn.Identity())


class _Pooled(torch.nn.Module):
    def __init__(self, layers: torch.nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        (maps,) = self.layers(images).values()
        # Images are square, so two equal last sides mean that the channels come first.
        if maps.ndim == 4 and maps.shape[2] == maps.shape[3]:
            return maps.mean(dim=(2, 3))
        return maps.reshape(len(maps), -1, maps.shape[-1]).mean(dim=1)


def pretrained(model: Model) -> Backbone:
    """The backbone with its weights, on the device. It is never left with random ones."""
    backbone = Backbone(model.backbone, model.image_size, model.augment)
    weights = backbone.download() if model.weights is None else read_tensors(Path(model.weights))[0]
    backbone.adopt(weights, model.weights or "The download")
    backbone.end_at(model.layer)
    return backbone.to(device(), memory_format=torch.channels_last)


def load_weights(network: torch.nn.Module, weights: Mapping[str, torch.Tensor]) -> None:
    state = network.state_dict()  # it also carries the layers' versions, which MNASNet demands
    state.clear()
    state.update(weights)
    network.load_state_dict(state)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """A safetensors file's tensors and its notes."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            tensors, notes = {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except SafetensorError:
        raise InputError(
            f"{path} is not a complete safetensors file. Convert a PyTorch file that you trust "
            "with safetensors.torch.save_file(torch.load(OLD), NEW)."
        ) from None
    if not all(tensor.float().isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not finite. Use another file.")
    return tensors, notes


def outputs(network: torch.nn.Module, pixels: torch.Tensor | np.ndarray) -> np.ndarray:
    """What a network makes of each image, without learning from it."""
    network.eval()
    results = []
    with torch.no_grad():
        for batch in torch.as_tensor(pixels).split(BATCH):
            # For a short batch torch picks its kernels, and so its rounding, by the thread count.
            full = batch[torch.arange(BATCH) % len(batch)].to(device())
            results.append(network(full)[: len(batch)])
    return torch.cat(results).cpu().numpy()


def _turned_at_random(pixels: torch.Tensor) -> torch.Tensor:
    """Each image in one of its eight turns and reflections."""
    for reflect in (lambda x: x.flip(1), lambda x: x.flip(2), lambda x: x.transpose(1, 2)):
        chosen = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) < 0.5
        pixels = torch.where(chosen, reflect(pixels), pixels)
    return pixels.contiguous()
