"""The `[model]` table."""

from typing import Literal

from labelsim.scenarios.section import Section


class Model(Section):
    """Present: train a CNN on each method's labels."""

    training: Literal["frozen", "finetune"] = "frozen"
    """Train a head on fixed features, or the whole network."""
