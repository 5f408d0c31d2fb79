"""The `[model]` table."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from labelsim.scenarios.section import Section

T = TypeVar("T")
Choices = Annotated[list[T], Field(min_length=1, max_length=20)]
Epochs = Annotated[int, Field(ge=1, le=1000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=100)]
BatchSize = Annotated[int, Field(ge=2, le=4096)]


class Model(Section):
    """Present: train a CNN on each method's labels. The default grid is the paper's."""

    training: Literal["frozen", "finetune"] = "frozen"
    """Train a head on fixed features, or the whole network."""
    backbone: str = Field("timm/resnet18.a1_in1k", max_length=200)
    """A pretrained network: a torchvision name like `googlenet` (the paper's), or `timm/NAME`."""
    weights: str | None = None
    """A safetensors file with the backbone's weights. Unset: they are downloaded once."""
    layer: str | None = Field(None, max_length=200)
    """End the backbone at this layer, such as a ResNet's `layer2`. Early layers see colour and
    texture, and may suit a microscope's images better than the last. Unset: keep them all."""
    image_size: int | None = Field(None, ge=32, le=1024)
    """The side, in pixels, of the square that the network sees. Unset: what it was trained at."""
    crop: float = Field(1, ge=0.2, le=1)
    """The share of each image's width and height that is kept, around its centre."""
    augment: bool = False
    """For images with no right way up: fine-tune on random turns and reflections, and in both modes
    average each image's features over four turns."""
    epochs: Choices[Epochs] = [5, 10, 15, 20, 25]
    """The lengths of training to try."""
    learning_rates: Choices[Rate] = [1e-4, 5e-4, 1e-3]
    """Adam's step sizes to try."""
    l2: Choices[Strength] = [1e-4, 5e-4, 1e-3, 5e-3, 1e-2]
    """The strengths of L2 regularisation to try."""
    batch_sizes: Choices[BatchSize] = [16, 24, 32]
    """The minibatch sizes to try."""
    folds: int = Field(5, ge=2, le=20)
    """Parts that the images are split into; each is predicted by a model trained on the others."""
    tuning_repeats: int = Field(1, ge=1, le=100)
    """Splits into folds, per contest, on which the grid is scored against the crowd's labels."""
    repeats: int = Field(2, ge=1, le=100)
    """Further splits on which the chosen grid point is scored against the truth."""
