"""The `[adaptive]` table."""

from typing import Literal

from pydantic import Field

from labelsim.scenarios.section import Section


class Adaptive(Section):
    """When adaptive routing stops buying answers, and whom it asks."""

    stop: Literal["confidence", "cost"] = "confidence"
    """Stop at `confidence`, or when further answers would cost more than the errors they save."""
    confidence: float = Field(0.93, gt=0.5, lt=1)
    """Stop once a task's label is this likely to be right."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The threshold for which that confidence is wanted. Unset: the labels' own."""
    best_share: float = Field(0.1, ge=0.01, le=1)
    """People are passed over once they seem not to be in this top share; 1 asks everyone."""
    patience: float = Field(4.0, ge=0, le=1e6)
    """The hours that work may stand still before someone who was passed over is asked again."""
