"""What every page and command opens with."""

from collections.abc import Sequence


class Decision(str):
    """The first finding: a headline, and the sentences that give its counts.

    `settings` are the assignments that make a scenario do as the headline says.
    """

    headline: str
    support: str
    settings: Sequence[str]

    def __new__(cls, headline: str, *support: str, settings: Sequence[str] = ()) -> "Decision":
        said = " ".join(filter(None, support))
        decision = super().__new__(cls, f"{headline} {said}".rstrip())
        decision.headline, decision.support, decision.settings = headline, said, settings
        return decision

    @classmethod
    def of(cls, finding: str) -> "Decision":
        return finding if isinstance(finding, cls) else cls(finding)
