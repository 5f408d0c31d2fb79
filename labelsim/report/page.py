"""A self-contained HTML page, and its figures as files."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from labelsim.logs.files import replacing, write_text
from labelsim.report.decision import Decision
from labelsim.report.figures.style import png
from labelsim.report.names import NAMES
from labelsim.report.numerals import cell
from labelsim.scenarios.files import scenario_text
from labelsim.scenarios.schema import Scenario

_KEY = re.compile(rf" \(((?:{'|'.join(NAMES['top'])})\.[\w.-]+|{'|'.join(NAMES['methods'])})\)")
"""A key or a method's name, in brackets after its words."""
_COMMAND = re.compile(r"`(labelsim [a-z ]+)`|(?<= )(--[a-z-]+)")


@dataclass(frozen=True)
class Part:
    """One section of a report. All text is escaped."""

    title: str
    text: Sequence[str] = ()
    figures: dict[str, Figure] = field(default_factory=dict)
    """By file name, without the suffix; never a name that a user chose."""
    table: pd.DataFrame | None = None
    code: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """The first screen has the first finding, the first caveat and `why`. The rest folds away."""

    title: str
    findings: Sequence[str]
    parts: Sequence[Part]
    caveats: Sequence[str] = ()
    why: Part | None = None
    """The one figure behind the decision, and how to read it."""

    def __repr__(self) -> str:
        return f"<Report: {self.findings[0]}>"

    @property
    def figures(self) -> dict[str, Figure]:
        parts = filter(None, [self.why, *self.parts])
        return {name: figure for part in parts for name, figure in part.figures.items()}

    def write(self, page: str | Path, figure_folder: Path | None = None) -> None:
        images = {name: png(figure) for name, figure in self.figures.items()}
        if figure_folder is not None:
            for name, image in images.items():
                with replacing(figure_folder / f"{name}.png") as scratch:
                    scratch.write_bytes(image)
        write_text(self._html(images), Path(page))

    def _repr_html_(self) -> str:
        """For a notebook, in a frame that keeps the page's styles to itself."""
        page = self._html({name: png(figure) for name, figure in self.figures.items()})
        return f'<iframe srcdoc="{escape(page)}" width="100%" height="640" sandbox></iframe>'

    def _html(self, images: dict[str, bytes]) -> str:
        elsewhere = {text for part in self.parts for text in part.text}
        others = [finding for finding in self.findings[1:] if finding not in elsewhere]
        parts = [Part("Other findings", others)] * bool(others) + list(self.parts)
        if self.caveats[1:]:
            parts.insert(1, Part("Other caveats", self.caveats[1:]))
        templates = Environment(loader=PackageLoader("labelsim.report"), autoescape=True)
        templates.filters |= {"cell": cell, "with_keys": _with_keys}
        return templates.get_template("report.html").render(
            report=self,
            decision=Decision.of(self.findings[0]),
            parts=parts,
            images={name: base64.b64encode(image).decode() for name, image in images.items()},
        )


def settings_part(title: str, scenario: Scenario) -> Part:
    """A fit's hundreds of plausible values would fill pages, and are left to the file."""
    text = ["The file also lists the fit's plausible values."] if scenario.uncertainty else []
    return Part(title, text, code=scenario_text(scenario.model_copy(update={"uncertainty": []})))


def _with_keys(text: object) -> Markup:
    """Escaped, with keys and commands set apart from their words."""
    keyed = _KEY.sub(r" <code>\1</code>", str(escape(text)))
    return Markup(_COMMAND.sub(r"<code>\1\2</code>", keyed))
