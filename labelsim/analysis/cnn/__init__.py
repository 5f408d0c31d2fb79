"""Networks trained on soft labels.

Only `backbones`, `network`, `finetuning` and `classifier` import torch, so that a study whose
features are cached never waits for it.
"""

from importlib.util import find_spec

from labelsim.scenarios.errors import ScenarioError

_EXTRA = ("torch", "torchvision", "timm", "safetensors", "PIL")


def require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise ScenarioError(
            f"images and models need the cnn extra ({missing[0]} is not installed): "
            "in the project's folder, run pip install '.[cnn]'"
        )
