"""Tasks and workers as codes while a log is cleaned, and as names again afterwards."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelsim.logs.cells import BLANK, bad_cell, distinct, place, release_memory, spread
from labelsim.logs.errors import InputError

CATEGORICAL_FROM = 1_000_000
"""Rows from which names are stored once each, since long ones would fill the memory."""

_RESPELLED = r"^(-?\d+)\.0+$|^'([=+\-@])"


@dataclass(frozen=True)
class Names:
    column: str
    rows: pd.Index
    codes: np.ndarray
    values: pa.Array
    original: pd.Series | None
    """A DataFrame's own column, where it needs no cleaning."""

    @classmethod
    def read(cls, cells: pd.Series, source: str, keep_type: bool) -> "Names":
        if keep_type and isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
            codes, numbers = number_in_order(cells.to_numpy())
            return cls(
                str(cells.name), cells.index, codes.astype(np.int32), pa.array(numbers), cells
            )
        codes, values = distinct(cells)
        _check_not_rounded(cells, codes, values, source)
        clean = keep_type and _is_clean(cells)
        return cls(str(cells.name), cells.index, codes, values, cells if clean else None)

    def check_filled(self, answered: np.ndarray, role: str, source: str) -> None:
        nameless = answered & (self.codes == BLANK)
        if nameless.any():
            where = place(self.rows, int(np.argmax(nameless)))
            raise InputError(
                f"{source}, {where}: an answer has no {role} in column {self.column!r}. "
                "Fill it in on every row, or remove the row."
            )

    def find(self, cells: pd.Series) -> np.ndarray:
        """The code of each of these names, or BLANK.

        Failing an exact match, `101.0` is `101` and `'@bob` is `@bob`, if no other name is too.
        """
        codes, wanted = distinct(cells)
        names = self.values.cast(pa.large_string())
        found = pc.index_in(wanted, names).fill_null(BLANK).to_numpy()
        if (found == BLANK).any():
            bare, sought = (
                pc.replace_substring_regex(n, _RESPELLED, r"\1\2") for n in (names, wanted)
            )
            counts = pc.value_counts(bare.filter(pc.is_in(bare, sought)))
            alone = counts.field("values").filter(pc.equal(counts.field("counts"), 1))
            loosely = pc.index_in(pc.if_else(pc.is_in(sought, alone), sought, None), bare)
            found = np.where(found == BLANK, loosely.fill_null(BLANK).to_numpy(), found)
        return spread(found, codes, BLANK)

    def count(self, kept: np.ndarray | slice) -> int:
        """How many different names these rows have."""
        return int(self._used(self.codes[kept]).sum())

    def _used(self, codes: np.ndarray) -> np.ndarray:
        used = np.zeros(len(self.values) + 1, bool)
        used[codes] = True
        return used[:-1]

    def with_others(self, cells: pd.Series) -> "Names":
        """With a code, but no row, for each of these names that has none."""
        _, others = distinct(cells[self.find(cells) == BLANK])
        if not len(others):
            return self
        names = self.values.cast(others.type)
        if not pc.match_substring_regex(names, _RESPELLED).true_count:
            others = pc.unique(pc.replace_substring_regex(others, _RESPELLED, r"\1\2"))
        try:
            return replace(
                self, values=pa.concat_arrays([self.values, others.cast(self.values.type)])
            )
        except pa.ArrowInvalid:  # the log's names are numbers, and these are not
            values = pa.concat_arrays([names, others])
            return replace(self, values=values, original=None)

    def of_rows(self, kept: np.ndarray | slice) -> pd.api.extensions.ExtensionArray:
        if self.original is not None:
            return self.original.iloc[kept].array
        codes = self.codes[kept]
        if len(codes) < CATEGORICAL_FROM:
            return self.values.take(pa.array(codes, mask=codes == BLANK)).to_pandas().array
        release_memory(len(codes))
        # Sorted, so that ordering the column orders it by name, as with plain text.
        order = pc.sort_indices(self.values).to_numpy()
        order = order[self._used(codes)[order]]
        rank = np.full(len(self.values), BLANK, np.int32)
        rank[order] = np.arange(len(order))
        names = pd.Index(self.values.take(order).to_pandas())
        return pd.Categorical.from_codes(spread(rank, codes, BLANK), names, validate=False)


def number_in_order(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pd.factorize` of whole numbers in sorted order. Small ones need no hashing."""
    if not len(numbers) or not 0 <= numbers.min() <= numbers.max() < len(numbers):
        return pd.factorize(numbers, sort=True)
    places, present = numbers.astype(np.intp, copy=False), np.zeros(int(numbers.max()) + 1, bool)
    present[places] = True
    codes = places if present.all() else (present.cumsum() - 1)[places]
    return codes, np.flatnonzero(present).astype(numbers.dtype)


def _check_not_rounded(cells: pd.Series, codes: np.ndarray, values: pa.Array, source: str) -> None:
    """A spreadsheet saves a long numeric name as 1.23457E+18, which merges different names."""
    rounded = pc.match_substring_regex(values, r"^\d([.,]\d+)?E\+\d\d$")
    if rounded.true_count:
        wrong = spread(rounded.to_numpy(zero_copy_only=False), codes, False)
        fault = "looks like a name that a spreadsheet rounded. Save the column as text."
        raise bad_cell(cells, wrong, source, fault)


def _is_clean(cells: pd.Series) -> bool:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.categories.to_series()
    if pd.api.types.infer_dtype(cells) != "string":
        return cells.dtype.kind in "iu"
    written = pa.array(cells, pa.large_string(), from_pandas=True)
    return pc.all(pc.equal(pc.utf8_trim_whitespace(written), written)).as_py() is not False
