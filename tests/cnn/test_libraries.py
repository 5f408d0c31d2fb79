"""Each backbone against its own library's loader and preprocessing, on networks made small."""

import re

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from torchvision.models import densenet, efficientnet
from torchvision.models.vision_transformer import VisionTransformer

from labelsim.analysis.cnn.backbones import Backbone, outputs, pretrained
from labelsim.analysis.cnn.classifier import Card, Classifier, load_classifier
from labelsim.analysis.cnn.libraries import published
from labelsim.analysis.cnn.network import Network
from labelsim.logs.errors import InputError
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.model import Model

CARD = {"training": "frozen", "epochs": 1, "learning_rate": 0.1, "l2": 0, "batch_size": 2}
CARD |= {"threshold": 0.5, "images": 2, "held_out_auc": None}


@pytest.fixture(autouse=True)
def small_networks(monkeypatch):
    def shrink(kind, change):
        build = kind.__init__
        monkeypatch.setattr(kind, "__init__", lambda *given, **named: change(build, given, named))

    narrow = {"num_layers": 1, "num_heads": 2, "hidden_dim": 8, "mlp_dim": 8}
    shrink(VisionTransformer, lambda f, given, named: f(*given, **named | narrow))
    shrink(densenet.DenseNet, lambda f, given, named: f(given[0], 4, (1, 2), 8, **named))
    one_block = [efficientnet.FusedMBConvConfig(1, 3, 2, 8, 8, 1)]
    monkeypatch.setattr(efficientnet, "_efficientnet_conf", lambda *_, **__: (one_block, 16))


def images(size):
    return np.random.default_rng(0).integers(256, size=(2, size, size, 3), dtype=np.uint8)


def published_file(name):
    """Random weights under the names in torchvision's downloads, some of which are older."""
    size = torchvision.models.get_model_weights(name).DEFAULT.meta["min_size"][0]
    network = torchvision.models.get_model(name, **({"image_size": size} if "vit" in name else {}))
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):  # so that the image reaches the last layer
            torch.nn.init.kaiming_normal_(layer.weight)
    weights = network.state_dict()
    if "mnasnet" in name:
        return weights

    def older(key):
        key = re.sub(r"(denselayer\d+\.(?:norm|conv))(\d)", r"\1.\2", key)
        return key.replace("mlp.0", "mlp.linear_1").replace("mlp.3", "mlp.linear_2")

    return {older(key): weights[key] for key in weights if "num_batches" not in key}


@pytest.mark.parametrize("downloaded", [False, True])
@pytest.mark.parametrize("name", ["efficientnet_v2_l", "vit_h_14", "densenet121", "mnasnet0_5"])
def test_a_backbone_sees_what_torchvision_s_does(name, downloaded, monkeypatch, tmp_path):
    weights, file = published_file(name), tmp_path / "weights.safetensors"
    save_file(weights, file)
    monkeypatch.setattr(
        torchvision.models.WeightsEnum,
        "get_state_dict",
        lambda *_, **__: weights if "mnasnet" in name else dict(weights),
    )
    theirs = torchvision.models.get_model(name, weights="DEFAULT").eval()
    steps, seen = torchvision.models.get_model_weights(name).DEFAULT.transforms(), []
    steps.resize_size = steps.crop_size
    last = [layer for layer in theirs.modules() if isinstance(layer, torch.nn.Linear)][-1]
    last.register_forward_pre_hook(lambda _, given: seen.append(given[0].detach().numpy()))
    pixels = images(steps.crop_size[0])
    theirs(steps(torch.tensor(pixels).permute(0, 3, 1, 2)))
    assert seen[0][0].std() > 0.01

    ours = pretrained(Model(backbone=name, weights=None if downloaded else str(file)))
    assert ours.size == steps.crop_size[0]
    with torch.no_grad():
        np.testing.assert_allclose(ours(torch.tensor(pixels)), seen[0], atol=1e-3 * seen[0].std())


def test_a_torchvision_vit_takes_any_whole_number_of_patches(tmp_path):
    save_file(published_file("vit_b_16"), tmp_path / "vit.safetensors")
    model = {"backbone": "vit_b_16", "weights": str(tmp_path / "vit.safetensors")}
    assert outputs(pretrained(Model(**model, image_size=64)), images(64)).shape == (2, 8)
    with pytest.raises(ScenarioError, match=r"cannot take images of 70 pixels.*use the 224"):
        pretrained(Model(**model, image_size=70))
    with pytest.raises(InputError, match="does not hold the weights of vit_b_32"):
        pretrained(Model(**model | {"backbone": "vit_b_32"}))


@pytest.mark.parametrize("size", [None, 64])
def test_local_timm_weights_load_as_timm_loads_them(size, tmp_path):
    file = str(tmp_path / "vit.safetensors")
    save_file(timm.create_model("test_vit").state_dict(), file)
    theirs = timm.create_model(
        "test_vit", True, pretrained_cfg_overlay={"file": file}, num_classes=0, img_size=size
    )
    wanted = timm.data.resolve_model_data_config(theirs)
    pixels = images(size or wanted["input_size"][-1])
    scaled = torch.tensor((pixels / 255 - wanted["mean"]) / wanted["std"]).float()
    expected = theirs.eval()(scaled.permute(0, 3, 1, 2)).detach()
    ours = pretrained(Model(backbone="timm/test_vit", weights=file, image_size=size))
    np.testing.assert_allclose(outputs(ours, pixels), expected, atol=1e-4)


def test_timm_has_weights_for_just_the_names_that_it_lists_as_pretrained():
    listed, names = set(timm.list_pretrained()), timm.list_models(include_tags=True)
    only_by_url = [name for name in listed if not timm.get_pretrained_cfg(name).hf_hub_id]
    for name in [*only_by_url, *names[::100]]:
        assert published(f"timm/{name}").has_weights == (name in listed)


@pytest.mark.parametrize(
    ("name", "saved_format", "mean"),
    [("efficientnet_v2_l", 1, 0.485), ("efficientnet_v2_l", 2, 0.5), ("mnasnet0_5", 2, 0.485)],
)
def test_a_saved_model_keeps_the_scaling_it_was_trained_with(name, saved_format, mean, tmp_path):
    card = Card(format=saved_format, backbone=name, image_size=32, **CARD)
    Classifier(Network(Backbone(name, 32), 1.0, 0.0), card).save(tmp_path / "model")
    assert load_classifier(tmp_path / "model").network.backbone.mean[0] == pytest.approx(255 * mean)
