from importlib.util import find_spec

import numpy as np
import pytest

import labelsim
from labelsim.scenarios.schema import Scenario

collect_ignore_glob = [] if find_spec("timm") else ["test_*.py"]

TINY = "timm/test_resnet"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELSIM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A `[model]` table with a small network whose weights need no download."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.set_num_threads(1)
    torch.manual_seed(0)
    weights = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    save_file(timm.create_model(TINY.removeprefix("timm/")).state_dict(), weights)
    return {
        "backbone": TINY,
        "weights": str(weights),
        "image_size": 32,
        "epochs": [2, 20],
        "learning_rates": [1e-3, 1e-2],
        "l2": [1e-3],
        "batch_sizes": [16],
        "folds": 3,
        "repeats": 1,
    }


@pytest.fixture
def scenario(tiny):
    def load(**tables):
        small = {
            "replicates": 2,
            "tasks": {"count": 120, "prevalence": 0.3, "rotations": 4},
            "gold": {"count": 60, "prevalence": 0.2},
            "contest.routing": "fixed",
            "crowd.people.count": 12,
            "labels.methods": ["worker-llo", "worker-crowd-llo"],
            "model": tiny,
        }
        overrides = {key: value for key, value in (small | tables).items() if value is not None}
        return labelsim.load_scenario(Scenario(), overrides)

    return load


@pytest.fixture
def photos(tmp_path):
    """A folder per class of 40 drawn cells each, and a list in which groups hold both classes."""
    from PIL import Image

    from labelsim.analysis.cnn.cells import Cell

    rows = ["file,truth,group,hardness"]
    for number, difficulty in enumerate(np.random.default_rng(0).standard_normal(80).tolist()):
        truth = number % 2
        file = tmp_path / "cells" / ("mature", "blast")[truth] / f"{number:02}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(Cell(truth, 0.2 * difficulty).pixels(32)).save(file)
        rows.append(f"{file.parent.name}/{file.name},{truth},p{number // 4},{difficulty}")
    (tmp_path / "cells" / "list.csv").write_text("\n".join(rows))
    return tmp_path / "cells"
