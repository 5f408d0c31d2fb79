"""The `[plan]` table."""

from labelsim.scenarios.section import Amount, Section


class Planning(Section):
    """What `labelsim plan` must respect."""

    budget: Amount | None = None
    """The most that a contest may spend."""
