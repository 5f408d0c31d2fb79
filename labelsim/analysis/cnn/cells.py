"""Drawn white blood cells, which look as much like a blast as their task does to annotators."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from PIL import Image
from scipy.special import expit

_SLIDE = (243, 229, 220)
_RED_CELL = (218, 158, 156)
_MATURE_CYTOPLASM, _BLAST_CYTOPLASM = np.array([(222, 184, 200), (132, 138, 204)])
_MATURE_NUCLEUS, _BLAST_NUCLEUS = np.array([(78, 34, 118), (126, 72, 162)])
_NUCLEOLUS = (170, 150, 210)
_GRANULE = (164, 92, 146)


@dataclass(frozen=True)
class Cell:
    """A blast is large and blue, with a round, smooth nucleus that nearly fills it, and nucleoli.

    A mature cell is smaller, pink and granular, with a dark, clumped and indented nucleus.
    """

    truth: int
    difficulty: float
    """How far it lies toward the other class, whose usual cell is at 1."""
    turns: int = 0
    specimen: int = 0
    """Tells apart cells that are equally hard."""

    @property
    def key(self) -> str:
        return repr(self)

    def pixels(self, size: int) -> np.ndarray:
        seed = sha256(f"{self.difficulty!r} {self.specimen}".encode()).hexdigest()[:32]
        random = np.random.default_rng(int(seed, 16))
        likeness = (2 * self.truth - 1) * (0.5 - self.difficulty)
        slide = _Slide(size, random)
        slide.add_red_cells()
        slide.add_white_cell(likeness)
        return np.rot90(slide.photograph(), self.turns)


class _Slide:
    """Places are complex numbers from -1-1j to 1+1j. No direction is favoured, so that a rotated
    cell cannot be told from an upright one."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.size, self.random = size, random
        axis = np.linspace(-1, 1, size, dtype=np.float32)
        self.places = axis + 1j * axis[:, None]
        self.canvas = np.empty((3, size, size), np.float32)
        self.canvas.T[:] = _SLIDE

    def add_red_cells(self) -> None:
        cover = np.zeros((self.size, self.size), np.float32)
        for _ in range(self.random.integers(4, 9)):
            distance = np.abs(self.places - self._somewhere(0.75, 1.3))
            distance /= self.random.uniform(0.22, 0.3)
            pale_centre = np.minimum(0.45 + distance, 1)
            np.maximum(cover, _inside(distance) * pale_centre, out=cover)
        self._paint(cover, _RED_CELL)

    def add_white_cell(self, likeness: float) -> None:
        """`likeness` is 0.5 for a usual blast and -0.5 for a usual mature cell."""
        blast = float(expit(2.5 * likeness))  # every trait is this far toward a blast's
        centre, radius = self._somewhere(0, 0.08), 0.42 + 0.24 * blast
        body = self._blob(centre, radius, 0.025)
        self._paint(body, _MATURE_CYTOPLASM + blast * (_BLAST_CYTOPLASM - _MATURE_CYTOPLASM))
        self._paint(body * (1 - blast) * np.clip(self._texture(48) - 0.4, 0, 1), _GRANULE)

        core = radius * (0.55 + 0.36 * blast)
        centre += self._somewhere(0, 0.6 * (radius - core))
        notch = centre + core * self._somewhere(1, 1) * (0.35 + 1.3 * blast)
        nucleus = body * self._blob(centre, core, 0.02 + 0.08 * (1 - blast))
        nucleus *= 1 - _inside(np.abs(self.places - notch) / (0.55 * core))
        self._paint(nucleus, _MATURE_NUCLEUS + blast * (_BLAST_NUCLEUS - _MATURE_NUCLEUS))
        self.canvas += nucleus * self._texture(24) * (3 + 22 * (1 - blast))
        for _ in range(self.random.integers(1, 4)):
            distance = np.abs(self.places - centre - self._somewhere(0.1 * core, 0.6 * core))
            self._paint(nucleus * blast**2 * _inside(distance / (0.16 * core)), _NUCLEOLUS)

    def photograph(self) -> np.ndarray:
        stain = self.random.normal(1, 0.015, (3, 1, 1)) * self.random.normal(1, 0.025)
        seen = self.canvas * stain.astype(np.float32) + 2 * self._texture(64)
        return seen.clip(0, 255).astype(np.uint8).transpose(1, 2, 0)

    def _somewhere(self, nearest: float, farthest: float) -> complex:
        return complex(
            self.random.uniform(nearest, farthest) * np.exp(2j * np.pi * self.random.random())
        )

    def _blob(self, centre: complex, radius: float, wobble: float) -> np.ndarray:
        offset = self.places - centre
        angle, outline = np.angle(offset), np.ones_like(offset.real)
        for lobes in (2, 3, 5):
            phase = self.random.uniform(0, 2 * np.pi)
            outline += wobble * self.random.uniform(0.3, 1) * np.cos(lobes * angle + phase)
        return _inside(np.abs(offset) / (radius * outline))

    def _texture(self, grains: int) -> np.ndarray:
        noise = self.random.standard_normal((grains, grains), np.float32)
        return np.asarray(Image.fromarray(noise).resize((self.size, self.size)))

    def _paint(self, cover: np.ndarray, colour: np.ndarray | tuple[int, int, int]) -> None:
        self.canvas += cover * (np.array(colour, np.float32)[:, None, None] - self.canvas)


def _inside(distance: np.ndarray) -> np.ndarray:
    """1 within distance 1 and 0 beyond, with a soft edge."""
    return np.clip(0.5 + 12 * (1 - distance), 0, 1)
