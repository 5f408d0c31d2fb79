"""Random streams keyed by seed, replicate and purpose, so that arms are paired."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np


@dataclass(frozen=True)
class Draws:
    """The randomness of one replicate. No stream depends on the arm or on any other stream."""

    seed: int
    replicate: int = 0

    def key(self, *purpose: str | int) -> int:
        """A 64-bit key for a counter-based hash inside a compiled loop."""
        name = "\0".join(map(str, (self.seed, self.replicate, *purpose)))
        return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little")

    def stream(self, *purpose: str | int) -> np.random.Generator:
        """A fresh generator. Draw one array from it: its i-th value belongs to person or task i."""
        return np.random.default_rng(self.key(*purpose))
