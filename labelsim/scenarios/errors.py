"""The error that a mistaken setting raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class ScenarioError(ValueError):
    """A fault in a scenario or an option; the message names the key and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` does not exist, and offer the nearest that does."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    remedy = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return f"unknown {kind} {name!r}; {remedy}"
