"""What a network is shown: squares of RGB bytes, from a file or drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps

from labelsim.logs.errors import InputError
from labelsim.logs.files import file_digest

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP")


class Picture(Protocol):
    @property
    def key(self) -> str:
        """Equal for two pictures only if their pixels are."""

    def pixels(self, size: int) -> np.ndarray:
        """Size x size x 3 bytes."""


@dataclass(frozen=True)
class Photo:
    file: Path
    turns: int = 0

    @property
    def key(self) -> str:
        return f"{file_digest(self.file)} {self.turns}"

    def pixels(self, size: int) -> np.ndarray:
        try:
            with Image.open(self.file, formats=_FORMATS) as image:
                image.draft(None, (2 * size, 2 * size))  # a large JPEG is decoded at less detail
                square = _opaque_rgb(ImageOps.exif_transpose(image)).resize((size, size))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as fault:
            raise InputError(
                f"{self.file} cannot be read as an image ({fault}). "
                "Save it again as PNG or JPEG, or remove it."
            ) from None
        return np.rot90(np.asarray(square), self.turns)


def stacked(pictures: Sequence[Picture], size: int, crop: float = 1) -> np.ndarray:
    """Only the middle `crop` of each picture's side is kept."""
    stack = np.empty((len(pictures), size, size, 3), np.uint8)
    margin = round(size * (1 / crop - 1) / 2)
    middle = slice(margin, margin + size)
    for row, picture in enumerate(pictures):
        stack[row] = picture.pixels(size + 2 * margin)[middle, middle]
    return stack


def _opaque_rgb(image: Image.Image) -> Image.Image:
    # Pillow's own conversion would clip deep pixels to white.
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise ValueError("its 32-bit pixels have no set black and white")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
