"""Fine-tuning the whole network, on a GPU when there is one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from labelsim.analysis.cnn.backbones import device, outputs
from labelsim.analysis.cnn.features import backbone_key, backbone_of
from labelsim.analysis.cnn.fits import Setting, TrainingSet
from labelsim.analysis.cnn.libraries import published
from labelsim.analysis.cnn.network import Network
from labelsim.analysis.cnn.pictures import Picture, stacked
from labelsim.analysis.cnn.shared_cache import digest
from labelsim.progress import Progress
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.model import Model

MOST_PIXEL_BYTES = 16 * 10**9


class Finetuned:
    together = False

    def __init__(
        self, pictures: Sequence[Picture], model: Model, progress: Progress | None = None
    ) -> None:
        """`progress` is told of each epoch of each fit."""
        self.size = model.image_size or published(model.backbone).size
        if (needed := 3 * len(pictures) * self.size**2) > MOST_PIXEL_BYTES:
            raise ScenarioError(
                f"fine-tuning holds the images in memory, and these need {needed / 1e9:.0f} GB of "
                f"the {MOST_PIXEL_BYTES / 1e9:.0f} allowed; lower model.image_size, use fewer, or "
                'set model.training = "frozen"'
            )
        self.pictures, self.model, self.progress = pictures, model, progress
        self.key = digest("finetune", backbone_key(model), [picture.key for picture in pictures])

    @cached_property
    def pixels(self) -> torch.Tensor:
        return torch.from_numpy(stacked(self.pictures, self.size, self.model.crop)).to(device())

    def held_out(
        self,
        training: TrainingSet,
        test: np.ndarray,
        settings: Sequence[Setting],
        epochs: Sequence[int],
    ) -> np.ndarray:
        log_odds = np.empty((len(settings), len(epochs), len(test)), np.float32)
        for row, setting in enumerate(settings):
            with _seeded(training.seed):
                for epoch, network in enumerate(self._epochs(training, setting, epochs[-1]), 1):
                    if epoch in epochs:
                        log_odds[row, epochs.index(epoch)] = outputs(network, self.pixels[test])
        return log_odds

    def network(self, training: TrainingSet, setting: Setting, epochs: int) -> Network:
        with _seeded(training.seed):
            *_, network = self._epochs(training, setting, epochs)
        return network

    def _epochs(self, training: TrainingSet, setting: Setting, epochs: int) -> Iterator[Network]:
        """One network, after each epoch."""
        network = Network(backbone_of(self.model), 0.0, training.base_log_odds)
        adam = torch.optim.Adam(
            network.parameters(), setting.learning_rate, weight_decay=setting.l2, fused=True
        )
        rows = torch.as_tensor(training.rows, device=device())
        labels = torch.as_tensor(training.labels, dtype=torch.float32, device=device())
        for epoch, order in enumerate(training.orders(epochs), 1):
            network.train()
            for batch in torch.as_tensor(order, device=device()).split(setting.batch_size):
                if len(batch) > 1:  # batch normalisation cannot learn from one image
                    adam.zero_grad()
                    log_odds = network(self.pixels[rows[batch]])
                    binary_cross_entropy_with_logits(log_odds, labels[batch]).backward()
                    adam.step()
            if self.progress:
                self.progress(epoch, epochs)
            yield network


@contextmanager
def one_thread() -> Iterator[None]:
    """Gradients are summed in an order that depends on the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Dropout can only draw from torch's global generator, so that is borrowed and put back."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
