"""The `[review]` table."""

from pydantic import Field

from labelsim.scenarios.section import Amount, Section


class Review(Section):
    """Present: an expert checks the tasks where that saves most, and has the last word on them."""

    price: Amount = 2.0
    """Of one review."""
    budget: int | None = Field(None, ge=0)
    """The most tasks that are reviewed. Unset: all that are worth the price."""
    error_rate: float = Field(0.0, ge=0, lt=0.5)
    """The share of tasks, of either class, that the expert gets wrong."""
