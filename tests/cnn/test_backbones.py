from urllib.error import URLError

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import load_file, save_file

from labelsim.analysis.cnn.backbones import outputs, pretrained
from labelsim.analysis.cnn.cells import Cell
from labelsim.analysis.cnn.features import backbone_of, features_of
from labelsim.analysis.cnn.finetuning import Finetuned
from labelsim.analysis.cnn.fits import Setting, TrainingSet
from labelsim.analysis.cnn.pictures import stacked
from labelsim.logs.errors import InputError
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.model import Model

CELLS = [Cell(number % 2, number / 10) for number in range(6)]


@pytest.fixture(scope="module")
def googlenet(tmp_path_factory):
    """Weights laid out as torchvision publishes them, side classifiers included."""
    torch.manual_seed(0)
    network = torchvision.models.googlenet(init_weights=False, transform_input=True)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)  # so that the image reaches the last layer
    file = tmp_path_factory.mktemp("googlenet") / "googlenet.safetensors"
    save_file(network.state_dict(), file)
    network.fc = torch.nn.Identity()
    return network.eval(), Model(backbone="googlenet", weights=str(file), image_size=32)


@pytest.mark.parametrize("downloaded", [False, True])
def test_googlenet_sees_what_torchvision_s_does(googlenet, downloaded, monkeypatch):
    network, model = googlenet
    if downloaded:
        weights = load_file(model.weights)
        monkeypatch.setattr(
            torchvision.models.WeightsEnum, "get_state_dict", lambda *_, **__: weights
        )
        model = model.model_copy(update={"weights": None})
    pixels = stacked(CELLS, 32)
    prepare = torchvision.models.GoogLeNet_Weights.DEFAULT.transforms(crop_size=32, resize_size=32)
    expected = network(prepare(torch.tensor(pixels).permute(0, 3, 1, 2))).detach().numpy()
    assert expected.std(axis=0).max() > 0.1
    np.testing.assert_allclose(outputs(pretrained(model), pixels), expected, atol=1e-3)


def test_googlenet_finetunes_repeatably_despite_dropout(googlenet):
    trainer, training = (
        Finetuned(CELLS, googlenet[1]),
        TrainingSet(np.arange(4), np.arange(4) % 2.0, 1),
    )
    fits = trainer.held_out(training, np.array([4, 5]), [Setting(4, 1e-3, 1e-4)] * 2, [2])
    np.testing.assert_array_equal(fits[0], fits[1])
    assert fits[0, 0, 0] != fits[0, 0, 1]


def test_a_failed_download_is_an_error_and_not_random_weights(monkeypatch):
    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", offline)
    with pytest.raises(ScenarioError, match=r"could not be downloaded.*model\.weights"):
        pretrained(Model(backbone="shufflenet_v2_x0_5", image_size=32))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("bn1.bias"), "bn1.bias is missing"),
        (lambda weights: weights.update({"bn1.bias": torch.ones(1)}), "another shape"),
        (lambda weights: weights.update({"layer9.bias": torch.ones(1)}), "belongs to no layer"),
        (lambda weights: weights["bn1.bias"].fill_(np.nan), "not finite"),
    ],
)
def test_weights_must_fit_exactly(tiny, tmp_path, change, message):
    weights = load_file(tiny["weights"])
    change(weights)
    save_file(weights, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match=message):
        pretrained(Model(**tiny | {"weights": str(tmp_path / "other.safetensors")}))


def test_a_pickle_is_not_opened(tiny, tmp_path):
    torch.save(load_file(tiny["weights"]), tmp_path / "old.pth")
    with pytest.raises(InputError, match=r"old\.pth is not a complete safetensors file. Convert"):
        pretrained(Model(**tiny | {"weights": str(tmp_path / "old.pth")}))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("goglenet", "did you mean 'googlenet'"),
        ("timm/resnet18.a1_in1kk", "did you mean 'timm/resnet18.a1_in1k'"),
        ("local-dir:somewhere", "unknown network"),
        ("squeezenet1_1", "no linear classifier"),
    ],
)
def test_a_name_that_cannot_serve_is_refused(name, message):
    with pytest.raises(ScenarioError, match=message):
        pretrained(Model(backbone=name))


def test_features_follow_the_weights_file_s_content(tiny, tmp_path):
    weights, file = load_file(tiny["weights"]), tmp_path / "changing.safetensors"
    model = Model(**tiny | {"weights": str(file)})
    save_file(weights, file)
    before = features_of(CELLS, model)
    save_file(weights | {"bn1.bias": weights["bn1.bias"] + 1}, file)
    assert not np.allclose(features_of(CELLS, model), before)


def test_a_crop_keeps_the_middle_in_full_detail():
    np.testing.assert_array_equal(stacked(CELLS, 32, 0.5), stacked(CELLS, 64)[:, 16:48, 16:48])


def test_augmenting_trains_on_all_eight_views_and_predicts_alike_from_every_turn(tiny):
    backbone, pixels = pretrained(Model(**tiny, augment=True)), stacked(CELLS, 32)
    turned = np.rot90(pixels, 1, (1, 2)).copy()
    np.testing.assert_allclose(outputs(backbone, turned), outputs(backbone, pixels), atol=1e-5)
    backbone.body = torch.nn.Flatten()
    views = backbone.train()(torch.tensor(pixels[:1]).expand(300, -1, -1, -1))
    assert len(views.unique(dim=0)) == 8


def test_a_backbone_ended_at_a_layer_gives_that_layer_s_mean_output(googlenet):
    network, model = googlenet
    pixels, seen = stacked(CELLS, 32), []
    prepare = torchvision.models.GoogLeNet_Weights.DEFAULT.transforms(crop_size=32, resize_size=32)
    with network.inception3b.register_forward_hook(lambda *call: seen.append(call[2].detach())):
        network(prepare(torch.tensor(pixels).permute(0, 3, 1, 2)))
    features_of(CELLS, model)  # the whole network's, which the cache must keep apart
    ended = model.model_copy(update={"layer": "inception3b"})
    np.testing.assert_allclose(features_of(CELLS, ended), seen[0].mean(dim=(2, 3)), atol=1e-3)
    training = TrainingSet(np.arange(4), np.arange(4) % 2.0, 1)
    tuned = Finetuned(CELLS, ended).network(training, Setting(4, 1e-3, 1e-4), 2)
    assert not np.allclose(outputs(tuned.backbone, pixels), features_of(CELLS, ended), atol=1e-3)
    np.testing.assert_array_equal(outputs(backbone_of(ended), pixels), features_of(CELLS, ended))
    with pytest.raises(ScenarioError, match=r"model.layer: .*did you mean 'maxpool1'"):
        pretrained(model.model_copy(update={"layer": "maxpol1"}))
