"""A backbone with a head of one output: the log-odds that an image is positive."""

from copy import deepcopy

import numpy as np
import torch

from labelsim.analysis.cnn.backbones import Backbone, device


class Network(torch.nn.Module):
    def __init__(self, backbone: Backbone, weights: np.ndarray | float, bias: float) -> None:
        super().__init__()
        self.backbone = deepcopy(backbone)
        self.weights = torch.nn.Parameter(torch.zeros(backbone.width) + torch.tensor(weights))
        self.bias = torch.nn.Parameter(torch.tensor(float(bias)))
        self.to(device(), memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.backbone(pixels) @ self.weights + self.bias
