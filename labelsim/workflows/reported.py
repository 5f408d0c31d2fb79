"""What every result with a report offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from labelsim.report.page import Report


class Reported(ABC):
    @cached_property
    @abstractmethod
    def findings(self) -> list[str]:
        """What the result shows, in sentences. The first is the decision."""

    @cached_property
    @abstractmethod
    def caveats(self) -> list[str]:
        """What to know before trusting it. The first matters most."""

    @abstractmethod
    def _report(self) -> "Report": ...

    @cached_property
    def report(self) -> "Report":
        """The page, which `report.write(path)` saves."""
        return self._report()

    @property
    def figures(self) -> dict[str, "Figure"]:
        return self.report.figures

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """What a notebook shows of a result that ends a cell."""
        caveat = (f"Caveat: {text}" for text in self.caveats[:1])
        lines = [
            *dict.fromkeys([*repr(self).splitlines(), self.findings[0]]),
            *caveat,
            "More is in .report.",
        ]
        return {"text/plain": "\n".join(lines)}
