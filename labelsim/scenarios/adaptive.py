"""The `[adaptive]` table."""

from pydantic import Field

from labelsim.scenarios.section import Section


class Adaptive(Section):
    """When adaptive routing stops buying answers, and whom it asks."""

    confidence: float = Field(0.97, gt=0.5, lt=1)
    """Stop once a task's label is this likely to be right."""
