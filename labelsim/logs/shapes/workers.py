"""Telling the columns that each hold one worker's answers from those that hold something else."""

import re
from collections import Counter
from functools import lru_cache
from itertools import filterfalse, takewhile

import numpy as np
import pandas as pd

from labelsim.logs.cells import NO_VALUE, ROWS_SAMPLED, combinations, spelled, text
from labelsim.logs.class_spellings import (
    YES,
    are_yes_or_no,
    class_key,
    is_initial,
    may_mean_no_answer,
    means_no_answer,
)
from labelsim.logs.layout import NEARLY_ALL, templates
from labelsim.logs.shapes.items import families

MOST_SEEN = 100
"""Of a column's different values, no more than these are looked at."""

Values = dict[str, frozenset[str]]
"""The classes or numbers that each column holds."""

_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)? ?%?")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+.*")
_NOT_A_PERSON = re.compile(
    r"(?<![a-z])(majority|consensus|final|agg\w*|adjudicat\w*|resolved|gold\w*|truth|expected"
    r"|correct|target|reference|model|pred\w*|(dis)?agree\w*|mean|avg|average|median|mode|std"
    r"|score|sum|total|count|num|votes?|conf(idence)?|prob\w*|fold|split|batch|result|decision"
    r"|verdict|outcome|overall|expert|gpt|llm|auto|notes?|comments?|status|done|valid|flag(ged)?"
    r"|checked|verified|reviewed|include|exclude|keep|duplicate)(?![a-z])"
    r"|^(label|class|answer|y|mv|n|is|has|unnamed)(\W|$)| \(\d+\)$"
)
_KINDS_OF_NAME = (r"\S+@\S+", r"[^\W\d]", r"\S*\d\S*")
"""Addresses, letters and codes, of which one table's workers have the same kind."""
_MOST_COMPARED = 30
_FEWEST_ROWS, _MANY_ROWS = 20, 50
_CLEAR_AGREEMENT = 0.4


def values_in(cells: pd.Series) -> frozenset[str]:
    different = text(cells).unique() if cells.dtype == object else cells.array.unique()
    return _classes(tuple(spelled(v) for v in different[:MOST_SEEN] if not pd.isna(v)))


@lru_cache(maxsize=256)
def _classes(written: tuple[str, ...]) -> frozenset[str]:
    keys = frozenset(filterfalse(means_no_answer, map(class_key, written))) - NO_VALUE
    doubtful = {key for key in keys if not key[-1].isdigit() and may_mean_no_answer(key, keys)}
    return keys - doubtful if len(keys) > 2 else keys


def names_rows(*columns: pd.Series) -> bool:
    return combinations(*columns) > NEARLY_ALL * len(columns[0])


def measures(cells: pd.Series) -> bool:
    values = values_in(cells)
    return all(map(_NUMBER.fullmatch, values)) and any(map(_FRACTION.fullmatch, values))


def with_choices(table: pd.DataFrame, values: Values, most: int) -> tuple[list[str], list[str]]:
    """The columns that hold the commonest set of up to `most` classes, and the doubtful of them."""
    few = {
        name: held
        for name, held in values.items()
        if held and len(held) <= most and not any(map(_FRACTION.fullmatch, held))
    }
    columns_with = Counter(value for held in few.values() for value in sorted(held))
    shared = {value for value, count in columns_with.items() if count > 1}
    if not shared:  # each person may have their own words for yes and no
        alike = [name for name, held in few.items() if len(held) > 1 and are_yes_or_no(held)]
        return (alike if len(alike) > 2 else []), []
    commonest = max(columns_with, key=columns_with.__getitem__)
    classes = shared.intersection(set().union(*(h for h in few.values() if commonest in h)))
    is_binary = 2 * sum(held <= {"0", "1"} for held in few.values()) > len(few)
    if is_binary:  # so a 2 is rather a count than a class
        classes = {"0", "1"}
    answers, doubtful = [], []
    for name, held in values.items():
        own = held - classes
        is_count = is_binary and any(map(str.isdigit, own))
        if not held or (name in few and held & classes and len(own) <= 1 and not is_count):
            answers.append(name)  # with no class at all, someone who only skipped
        elif (len(held) > 1 and _are_own_words(held, classes)) or (
            held & (classes | shared)
            and not ((len(own) > 2 and names_rows(table[name])) or measures(table[name]))
        ):
            answers.append(name)
            doubtful.append(name)
    return answers, doubtful


def _are_own_words(held: frozenset[str], classes: set[str]) -> bool:
    return are_yes_or_no(held) or all(is_initial(key, classes) for key in held)


def with_numbers(values: Values) -> list[str]:
    numeric = [name for name, held in values.items() if all(map(_NUMBER.fullmatch, held))]
    return [name for name in numeric if not re.search(r"(\b|_)id$", name.lower())]


def unlike_the_rest(table: pd.DataFrame, answers: list[str], columns: list[str]) -> list[str]:
    """The `answers` that may be no worker's, and the other `columns` that are named like one's."""
    for patterns in (templates, _shared_words):
        having = Counter(pattern for name in answers for pattern in patterns(name))
        pattern, count = having.most_common(1)[0] if having else ("", 0)
        if count > 1 and 3 * count >= len(answers):
            kin = {name for name in columns if pattern in patterns(name)}
            if patterns is templates:
                kin |= _other_groups(answers, pattern)
            else:  # `ann_label` is a person's, and `final_label` is not
                kin -= {n for n in answers if _is_no_person(n.replace(pattern.strip("#"), ""))}
            odd = kin.symmetric_difference(answers)
            return [name for name in columns if name in odd]
    by_name = [name for name in answers if _is_no_person(name)]
    for kind in _KINDS_OF_NAME:
        by_kind = [name for name in answers if not re.fullmatch(kind, name)]
        if 2 * len(by_kind) < len(answers):
            return by_name + by_kind
    lower = [name for name in answers if name.islower()]
    by_case = lower if 2 * len(lower) < len(answers) else []
    return by_name + by_case + _unrelated(table, answers)


def _other_groups(answers: list[str], template: str) -> set[str]:
    """Groups of people are numbered apart; columns with the same numbers are another question."""
    every = families(answers)
    groups = (f for f in every.values() if len(f) > 1 and f.keys() != every[template].keys())
    return {name for group in groups for name in group.values()}


def _shared_words(name: str) -> list[str]:
    """`label_#` and `#_ann` for `label_ann`. People may share a first name or a mail server."""
    words = re.split(r"([-_.: ]+)", name)
    if len(words) < 3 or "@" in name or (name.istitle() and "_" not in name):
        return []
    return ["".join(words[:2]) + "#", "#" + "".join(words[-2:])]


def _is_no_person(name: str) -> bool:
    return bool(_NOT_A_PERSON.search(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()))


def _unrelated(table: pd.DataFrame, answers: list[str]) -> list[str]:
    """The columns at either end that hardly agree with any other, where the rest clearly do."""
    if not 2 < len(answers) <= _MOST_COMPARED:
        return []
    agreement = _best_agreement(table, answers, _FEWEST_ROWS)
    if not agreement.median() >= _CLEAR_AGREEMENT:
        return []
    weak = agreement < agreement.median() / 3
    return [name for end in (answers, answers[::-1]) for name in takewhile(weak.get, end)]


def may_be_questions(table: pd.DataFrame, answers: list[str]) -> bool:
    """Columns that are named by plain words, and agree with no other on many shared rows."""
    if len(answers) > _MOST_COMPARED or not all(re.fullmatch(r"[^\d@]{3,}", n) for n in answers):
        return False
    return bool((_best_agreement(table, answers, _MANY_ROWS) < _CLEAR_AGREEMENT / 2).all())


def _best_agreement(table: pd.DataFrame, answers: list[str], fewest_rows: int) -> pd.Series:
    """Each column's highest correlation with another, or NaN where they share too few rows."""
    cells = pd.DataFrame({name: text(table[name].head(ROWS_SAMPLED)).array for name in answers})
    keys = {value: class_key(value) for value in pd.unique(cells.to_numpy().ravel())}
    commonest = Counter(keys[value] for value in cells.to_numpy().ravel() if value).most_common(1)
    side = YES if YES.intersection(keys.values()) else {key for key, _ in commonest}
    coded = cells.map(lambda value: float(keys[value] in side) if value else np.nan)
    return coded.corr(min_periods=fewest_rows).mask(np.eye(len(answers), dtype=bool)).max()
