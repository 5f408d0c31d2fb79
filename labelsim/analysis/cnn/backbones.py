"""Pretrained networks from torchvision or timm, without their ImageNet classifiers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from safetensors import SafetensorError, safe_open

from labelsim.logs.errors import InputError
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.model import Model

BATCH = 16

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# As torchvision builds these two for their ImageNet weights.
_INCEPTION = {"aux_logits": False, "transform_input": True, "init_weights": False}
_OPTIONS = {"googlenet": _INCEPTION, "inception_v3": _INCEPTION}
_SIDE_CLASSIFIERS = ("aux1.", "aux2.", "AuxLogits.")


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Backbone(torch.nn.Module):
    """Turns images x size x size x 3 bytes into features. Built with untrained weights."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        self.name, self.size = name, size
        self.from_torchvision = name in torchvision.models.list_models(torchvision.models)
        with torch.random.fork_rng([]):
            if self.from_torchvision:
                self.body = torchvision.models.get_model(name, **_OPTIONS.get(name, {}))
            else:
                self.body = self._from_timm(pretrained=False)
            whole = set(self.body.state_dict())
            self._remove_classifier()
        self.removed = whole - set(self.body.state_dict())
        scaling = _IMAGENET if self.from_torchvision else self.body.pretrained_cfg
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, 255 * torch.tensor(scaling[statistic]), False)
        try:
            with torch.no_grad():
                (self.width,) = self.eval()(torch.zeros(1, size, size, 3))[0].shape
        except (RuntimeError, AssertionError, ValueError) as fault:
            raise ScenarioError(
                f"model.image_size: {name} cannot take images of {size} pixels ({fault}); "
                "use the size that it was trained at, usually 224"
            ) from None

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # The colours stay last in memory, which is the faster layout for convolutions.
        return self.body(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))

    def download(self) -> Mapping[str, torch.Tensor]:
        if not self.from_torchvision and not self.body.pretrained_cfg.get("hf_hub_id"):
            raise ScenarioError(
                f"model.backbone: timm publishes no weights for {self.name}; "
                "choose another, or name a file in model.weights"
            )
        try:
            with torch.random.fork_rng([]):
                if self.from_torchvision:
                    return torchvision.models.get_model(self.name, weights="DEFAULT").state_dict()
                return self._from_timm(pretrained=True).state_dict()
        except Exception as fault:  # each download client has errors of its own
            raise ScenarioError(
                f"model.backbone: the weights of {self.name} could not be downloaded "
                f"({str(fault).partition(chr(10))[0]}); check the connection, or name a local "
                "file in model.weights"
            ) from None

    def adopt(self, weights: Mapping[str, torch.Tensor], source: str) -> None:
        """Take all weights from `weights`, which may also hold a classifier but nothing else."""
        own = self.body.state_dict()
        faults = [
            f"{key} is missing" if key not in weights else f"{key} has another shape"
            for key, value in own.items()
            if not key.endswith("num_batches_tracked")
            and (key not in weights or weights[key].shape != value.shape)
        ]
        faults += [
            f"{key} belongs to no layer"
            for key in weights
            if key not in own and key not in self.removed and not key.startswith(_SIDE_CLASSIFIERS)
        ]
        if faults:
            raise InputError(
                f"{source} does not hold the weights of {self.name}: {faults[0]}. "
                "Set model.backbone to the network that it was saved from."
            )
        self.body.load_state_dict({key: weights.get(key, value) for key, value in own.items()})

    def _from_timm(self, pretrained: bool) -> Any:
        name = self.name.removeprefix("timm/")
        if ":" in name or not timm.is_model(name) or _unknown_tag(name):
            known = torchvision.models.list_models(torchvision.models)
            known += [f"timm/{name}" for name in timm.list_pretrained()]
            nearest = unknown("network", self.name, known)
            if "choose from" in nearest:
                nearest = f"unknown network {self.name!r}; give a torchvision name or timm/NAME"
            raise ScenarioError(f"model.backbone: {nearest}")
        fixed = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
        return timm.create_model(name, pretrained, img_size=self.size if fixed else None)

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


def pretrained(model: Model) -> Backbone:
    """The backbone with its weights, on the device. It is never left with random ones."""
    backbone = Backbone(model.backbone, model.image_size)
    weights = backbone.download() if model.weights is None else read_tensors(Path(model.weights))[0]
    backbone.adopt(weights, model.weights or "The download")
    return backbone.to(device(), memory_format=torch.channels_last)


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


def _unknown_tag(name: str) -> bool:
    return "." in name and name not in timm.list_models(include_tags=True)
