"""The `[display]` and `[active]` tables."""

from labelsim.scenarios.section import Section


class Display(Section):
    """Which of a table task's attributes annotators are shown."""

    hide: str = "none"
    """`none`, `dropout`, `random` or `auto`."""


class Active(Section):
    """Present: a learner chooses which tasks are labelled."""

    strategy: str = "entropy"
    """`entropy`, `density` or `random`."""
