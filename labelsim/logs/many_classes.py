"""Reading a log whose classes are all kept apart, and none is the positive one."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import BLANK, counted, listed, quoted, spread
from labelsim.logs.class_spellings import NOTHING, class_key, evident_positives
from labelsim.logs.classes import MOST_ASKED, Classes, Words, by_class, choose_classes
from labelsim.logs.errors import InputError
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.options import Options, option
from labelsim.logs.ticks import ClassColumn

_MOST_STRANGE = 0.25
"""If nobody answered more than this share of the truths, they are in another vocabulary."""
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


@dataclass(frozen=True)
class ManyClasses:
    names: dict[str, str]
    """The log's spellings by key, in the order of the classes' codes."""
    skipped: dict[str, str]
    doubtful: list[str]
    """The classes that could as well mean no answer."""

    def code(self, key: str) -> int:
        return list(self.names).index(key) if key in self.names else BLANK

    def labels(self, column: ClassColumn, are_truths: bool = False) -> np.ndarray:
        """A class's code or BLANK for each cell."""
        codes = [max(map(self.code, keys)) if keys else BLANK for keys in column.ticks]
        return spread(np.array(codes, np.int8), column.codes, BLANK)

    def column(self, codes: np.ndarray, as_text: bool) -> pd.Categorical:
        """The codes as their classes, which are numbers if all are written so."""
        names = pd.Index(self.names.values())
        if not as_text and all(map(_WHOLE.fullmatch, names)):
            names = names.astype(int)
        return pd.Categorical.from_codes(np.nan_to_num(codes, nan=BLANK).astype(np.int8), names)

    def note(self, tally: Counter[tuple[str, ...] | None]) -> str:
        counts = by_class(tally)
        answered = [f"{quoted(name)} {counts[key]:,}" for key, name in self.names.items()]
        listing = ", ".join(answered[:12]) + (", ..." if len(answered) > 12 else "")
        doubt = f" If {listed(self.doubtful)} is no answer, add {option('skip', *self.doubtful)}"
        return ReadAs(
            "Took {} classes. Answers: {}.{}", len(answered), listing, doubt * bool(self.doubtful)
        )


def choose_any_classes(
    answers: ClassColumn | None,
    truths: list[ClassColumn],
    scored: Iterable[str],
    options: Options,
    is_form: bool,
    source: str,
) -> Classes | ManyClasses:
    """Two classes or many, as `options.classes` allows. `scored` are those that a model knows."""
    if answers is None or options.classes == "two" or options.positive:
        return choose_classes(answers, truths, options, is_form, source)
    words = Words(answers, truths, options, source)
    # A dash is no class's name, and a truth such as `unknown` is none unless people answer it.
    doubtful = [
        key
        for key in words.doubtful
        if key in words.answered and (key.isalpha() or key not in NOTHING)
    ]
    several = len(words.given) + len(doubtful) > 2
    if several and (options.classes == "many" or _are_plainly_many(words)):
        return _many_classes(words, doubtful, truths, scored)
    try:
        return choose_classes(answers, truths, options, is_form, source)
    except InputError as fault:
        if not several or words.tick_several:
            raise
        raise InputError(f"{fault}\n  --classes many   (each is a class of its own)") from None


def _are_plainly_many(words: Words) -> bool:
    """Whether the answers are neither a yes and a no with a few strays, nor a slider's numbers."""
    left = [key for key in words.given if key not in words.negative]
    if len(words.given) < 3 or len(left) < 2 or evident_positives(left) or words.tick_several:
        return False
    if all(re.fullmatch(r"[-\d.,% ]+", key) for key in left):
        return all(re.fullmatch(r"-?\d+", key) for key in left) and not {"0", "100"} <= set(left)
    return not 0 < len(words.third) <= MOST_ASKED


def _many_classes(
    words: Words, doubtful: list[str], truths: list[ClassColumn], scored: Iterable[str]
) -> ManyClasses:
    source, names = words.source, words.spelled([*words.classes, *doubtful])
    skipped = words.spelled(words.spellings.keys() - names.keys())
    if words.tick_several or any(len(keys or ()) > 1 for one in truths for keys in one.ticks):
        raise InputError(
            f"{source}: some answers or truths tick several classes, but a task gets one label. "
            "Find one class at a time, with --positive."
        )
    for truth in truths:
        counts = by_class(truth.tally())
        strangers = [key for key in counts if key in names and key not in words.answered]
        if sum(counts[key] for key in strangers) > _MOST_STRANGE * counts.total():
            raise InputError(
                f"{source}: the truth in column {truth.name!r} has "
                f"{listed(names[key] for key in strangers)}, but the answers are "
                f"{listed(words.spelled(words.given).values())}. Spell the classes alike in both, "
                "and leave an unknown truth blank or name it with --skip."
            )
    known = {class_key(name): name for name in scored if class_key(name) not in skipped}
    if 2 * len(known.keys() & names.keys()) > min(len(known), len(names)):
        names = known | names
    if len(names) > limits.MANY_CLASSES:
        raise InputError(
            f"{source} has {counted(len(names), 'different answer')} and truths, past the limit of "
            f"{limits.MANY_CLASSES} classes. Name the classes to find with --positive, or a "
            "slider's column with --probability."
        )
    in_order = {key: names[key] for key in sorted(names, key=_natural)}
    is_told = words.options.classes == "many"
    return ManyClasses(in_order, skipped, [] if is_told else [names[key] for key in doubtful])


def _natural(key: str) -> list[int | str]:
    """Sorts `2` before `10`, and `grade 2` before `grade 10`."""
    parts = re.split(r"(^-\d{1,18}|\d{1,18})", key)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
