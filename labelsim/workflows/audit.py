"""Certifying labels with an expert's checks."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.util import hash_array

from labelsim.analysis.audit.bounds import CheckCounts, forecast
from labelsim.analysis.audit.strata import Strata, pick, stratify
from labelsim.logs.audit_tables import LabelsTable, read_labels, read_sample, shown_cells
from labelsim.logs.cells import BLANK, bad_cell, counted
from labelsim.logs.errors import InputError
from labelsim.logs.sources import Source
from labelsim.report import audit as wording

if TYPE_CHECKING:
    from labelsim.report.page import Report

Positive = str | int | Sequence[str | int] | None
LEAST_SIZE = 10
ASSURANCE = 0.8
"""The share of audits that should reach a wanted bound."""
_SIZES_TRIED = 60
_CODE = re.compile(r"a1-(\d{1,9})-(\d{1,20})-[0-9a-f]{10}")
"""The way of drawing, the size, the seed and a digest of the labels. A sample is scored by drawing
it again, so any change to the strata or the lots needs a new first part."""


@dataclass(frozen=True)
class AuditDesign:
    """The audit of so many of these labels."""

    labels: LabelsTable
    size: int
    seed: int = 0

    @cached_property
    def rows(self) -> np.ndarray:
        """Of the tasks that may be drawn."""
        return np.flatnonzero(self.labels.from_crowd)

    @cached_property
    def strata(self) -> Strata:
        return stratify(self.labels.probability[self.rows], self.labels.label[self.rows], self.size)

    @cached_property
    def reviews(self) -> np.ndarray:
        return self.labels.label[self.labels.reviewed]

    @cached_property
    def code(self) -> str:
        """The same for the same labels, in any order or format."""
        marks = self._name_hashes ^ hash_array(self.strata.of_task)
        counts = (self.strata.checks, self.strata.flagged, np.bincount(self.reviews, minlength=2))
        digest = hashlib.sha256(str([int(marks.sum()), *(one.tolist() for one in counts)]).encode())
        return f"a1-{self.size}-{self.seed}-{digest.hexdigest()[:10]}"

    @cached_property
    def drawn(self) -> np.ndarray:
        """Places in `rows`, in the order to check them."""
        salt = hash_array(np.array([self.code], object))
        return pick(self.strata, hash_array(self._name_hashes ^ salt))

    @cached_property
    def simulated(self) -> pd.api.typing.DataFrameGroupBy:
        """By measure: the estimates of audits like this, if the probabilities are right."""
        audits = forecast(self.strata, self.labels.probability[self.rows], self.reviews)
        return audits.groupby(level=0, sort=False)

    @cached_property
    def _name_hashes(self) -> np.ndarray:
        task = self.labels.task
        names = task.values.cast("large_string").take(task.codes[self.rows]).to_pandas()
        # A CSV file gives a name that looks like a formula an apostrophe, which may come and go.
        return hash_array(names.str.lstrip("'").to_numpy(object), categorize=False)


def draw_audit(
    labels: Source,
    size: int | None = None,
    seed: int = 0,
    *,
    max_miss_rate: float | None = None,
    positive: Positive = None,
    tasks: Source | None = None,
) -> pd.DataFrame:
    """Pick tasks for an expert, who fills in `truth` from the top. Nothing shows their labels.

    Give `size`, or the `max_miss_rate` that the audit should be able to certify.
    `attrs["forecast"]` has the intervals to expect, and `attrs["notes"]` says so in words.
    `positive` names the class to audit where the labels have many. The columns of `tasks`, such
    as an image's address, go into the sample, but for any score, label or truth.

    >>> labels = labelsim.aggregate("examples/pilot.csv", positive="blast")
    >>> sample = labelsim.draw_audit(labels, 60)
    """
    table = read_labels(labels, _names(positive))
    if (size is None) == (max_miss_rate is None):
        raise InputError("Give either the audit's --size, or the --max-miss-rate to certify.")
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed is {seed}. Give a whole number from 0.")
    if size is None:
        size = _size_for(table, max_miss_rate or 0.0)
    most = int(table.from_crowd.sum())
    if size < min(LEAST_SIZE, most):
        raise InputError(f"An audit of {size} tasks bounds nothing. Check at least {LEAST_SIZE}.")
    design = AuditDesign(table, min(int(size), most), int(seed))
    rows = design.rows[design.drawn]
    shown = {} if tasks is None else shown_cells(tasks, table, rows)
    names = np.asarray(table.task.of_rows(rows))
    sample = pd.DataFrame({"task": names, **shown, "truth": np.nan, "audit": design.code})
    expected = design.simulated.median()
    # As a dictionary, since pandas cannot join tables that keep a table in `attrs`.
    sample.attrs["forecast"] = expected.dropna().to_dict("index")
    sample.attrs["notes"] = wording.forecast_findings(expected, design.size, most, max_miss_rate)
    return sample


def _size_for(labels: LabelsTable, bound: float) -> int:
    if not 0 < bound < 1:
        raise InputError(f"The miss rate to certify is {bound}. Give a number between 0 and 1.")
    tasks = int(labels.from_crowd.sum())
    sizes = np.geomspace(min(LEAST_SIZE, tasks), tasks, _SIZES_TRIED).round().astype(int).tolist()

    def reached(size: int) -> float:
        return AuditDesign(labels, size).simulated["high"].quantile(ASSURANCE)["miss_rate"]

    if (least := reached(tasks)) > bound:
        raise InputError(
            f"No audit is likely to certify a miss rate of {bound:.1%}: by the labels' own "
            f"probabilities, checking every task could show {least:.1%}. Lower the threshold, buy "
            "more answers, or ask for a looser bound."
        )
    return sizes[bisect_left(sizes[:-1], True, key=lambda size: reached(size) <= bound)]


def score_audit(labels: Source, sample: Source, *, positive: Positive = None) -> pd.DataFrame:
    """What a filled-in sample shows of the production tasks' labels, with 95% intervals.

    The rows are `prevalence`, `miss_rate`, `false_alarm_rate`, `precision` and `missed` (a count),
    and the columns `estimate`, `low` and `high`.

    >>> labels = labelsim.aggregate("examples/pilot.csv", positive="blast")
    >>> sample = labelsim.draw_audit(labels, 60).assign(truth=0)  # an expert finds no positive
    >>> estimate, low, high = labelsim.score_audit(labels, sample).loc["missed"]
    """
    return checked_audit(labels, sample, positive).estimates


def certificate(labels: Source, sample: Source, *, positive: Positive = None) -> "Report":
    """A page for a client, with what `score_audit` gives and how it was found.

    `page.write(path)` saves it.

    >>> labels = labelsim.aggregate("examples/pilot.csv", positive="blast")
    >>> page = labelsim.certificate(labels, labelsim.draw_audit(labels, 60).assign(truth=0))
    """
    return wording.certificate_page(checked_audit(labels, sample, positive))


def checked_audit(
    labels: Source, sample: Source, positive: Positive, encoding: str | None = None
) -> wording.Audit:
    table = read_labels(labels, _names(positive))
    filled = read_sample(sample, table, _names(positive), encoding)
    if len(filled.codes) != 1 or not (code := _CODE.fullmatch(filled.codes[0])):
        raise InputError(
            f"{filled.source}: the audit column must hold the one code that `audit draw` wrote "
            "there. Score each sample by itself, and leave that column as it was."
        )
    design = AuditDesign(table, max(int(code[1]), 1), int(code[2]))
    if design.code != code[0]:
        raise InputError(
            f"{filled.source} was not drawn from these labels ({table.source}): their tasks, "
            "labels or probabilities differ. Score it against the labels that it was drawn from, "
            "with the same --positive."
        )
    turn = pd.Index(table.task.codes[design.rows[design.drawn]]).get_indexer(
        table.task.find(filled.task)
    )
    if (turn < 0).any():
        raise bad_cell(filled.task, turn < 0, filled.source, "was not drawn. Remove the row.")
    truth = np.full(len(design.drawn), BLANK)
    truth[turn] = filled.truth
    strata, known = design.strata, truth != BLANK
    reached = np.logical_or.accumulate(known[::-1])[::-1]

    def by_stratum(marked: np.ndarray) -> np.ndarray:
        return np.bincount(strata.of_task[design.drawn[marked]], minlength=len(strata.tasks))

    if not by_stratum(reached).all():
        raise InputError(
            f"{filled.source} has a truth for only {known.sum():,} of "
            f"{counted(len(truth), 'task')}, which leaves part of the stream unseen. Fill in more "
            "of its truth column, from the top."
        )
    tally = CheckCounts(strata.tasks, strata.flagged, by_stratum(known), by_stratum(truth == 1))
    whole, skipped = tally.with_reviews(design.reviews), by_stratum(reached & ~known)
    estimates = whole.estimates_with_skipped(np.append(skipped, [0, 0]))
    audit = wording.Audit(
        Path(table.source).name,
        design.code,
        estimates,
        tally,
        design.reviews,
        int(skipped.sum()),
        int((~reached).sum()),
        _names(positive),
    )
    estimates.attrs["notes"] = audit.notes
    return audit


def _names(positive: Positive) -> list[str]:
    return (
        []
        if positive is None
        else [str(name) for name in np.atleast_1d(np.array(positive, object))]
    )
