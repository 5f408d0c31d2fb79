"""What torchvision and timm say about their networks and the weights that they publish."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import timm
import torch
import torchvision
from torchvision.models.vision_transformer import VisionTransformer, interpolate_embeddings

from labelsim.scenarios.errors import ScenarioError, unknown

# Published files keep these older names, and torchvision changes them as it loads one.
_RENAMED = (
    (r"(denselayer\d+\.(?:norm|conv))\.([12])\.", r"\1\2."),
    (r"(encoder_layer_\d+\.mlp)\.linear_1\.", r"\1.0."),
    (r"(encoder_layer_\d+\.mlp)\.linear_2\.", r"\1.3."),
)


class Published(NamedTuple):
    """What a network's default weights expect of an image."""

    mean: Sequence[float]
    std: Sequence[float]
    size: int
    fixed_size: bool
    """Whether the network is built for one size."""
    has_weights: bool = True


def in_torchvision(name: str) -> bool:
    return name in torchvision.models.list_models(torchvision.models)


def published(name: str) -> Published:
    if in_torchvision(name):
        steps = torchvision.models.get_model_weights(name).DEFAULT.transforms()
        fixed = name.startswith(("vit_", "maxvit_"))
        return Published(steps.mean, steps.std, steps.crop_size[0], fixed)
    own = name.removeprefix("timm/")
    unknown_tag = "." in own and own not in timm.list_models(include_tags=True)
    if ":" in own or not timm.is_model(own) or unknown_tag:
        known = torchvision.models.list_models(torchvision.models)
        known += [f"timm/{other}" for other in timm.list_pretrained()]
        nearest = unknown("network", name, known)
        if "choose from" in nearest:
            nearest = f"unknown network {name!r}; give a torchvision name or timm/NAME"
        raise ScenarioError(f"model.backbone: {nearest}")
    card = timm.get_pretrained_cfg(own) or timm.models.PretrainedCfg()
    size, fixed = card.input_size[-1], card.fixed_input_size
    return Published(card.mean, card.std, size, fixed, bool(card.has_weights))


def torchvision_options(name: str, size: int) -> dict[str, Any]:
    """What torchvision's builders set when they are given weights, and otherwise leave out."""
    if name in ("googlenet", "inception_v3"):
        return {"aux_logits": False, "transform_input": True, "init_weights": False}
    if name.startswith("vit_"):
        return {"image_size": size}
    return {"input_size": (size, size)} if name.startswith("maxvit_") else {}


def converted(
    weights: Mapping[str, torch.Tensor], network: torch.nn.Module
) -> Mapping[str, torch.Tensor]:
    """With the names, and the size of position embeddings, that its library would give them."""
    weights = {_current_name(key): tensor for key, tensor in weights.items()}
    if isinstance(network, VisionTransformer):
        return interpolate_embeddings(network.image_size, network.patch_size, weights)
    convert = getattr(inspect.getmodule(type(network)), "checkpoint_filter_fn", None)  # timm's
    return convert(weights, network) if convert else weights


def _current_name(key: str) -> str:
    for old, new in _RENAMED:
        key = re.sub(old, new, key)
    return key
