"""Deciding which of a log's classes are positive, which negative, and which no answer."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsim.logs.cells import BLANK, counted, listed, quoted, spread, suggestion
from labelsim.logs.class_spellings import (
    NO,
    NOTHING,
    TICKS,
    YES,
    are_yes_or_no,
    beside_yes_and_no,
    class_key,
    evident_positives,
    is_initial,
    is_no,
    may_mean_no_answer,
    means_no_answer,
    near_positives,
)
from labelsim.logs.errors import InputError, NoClassError
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.options import EMPTY, Options, ask, option
from labelsim.logs.ticks import PATH, ClassColumn, pieces

_STRAY_BLANKS = 2
"""So few blanks in a table are gaps, even beside one class alone."""
_STRAY_SHARE = 0.2
"""Of submitted forms, no more than this are left empty by mistake."""
MOST_ASKED = 3
_SELDOM = 20
"""A class that is this many times commoner as a truth than as an answer is hardly one."""


@dataclass(frozen=True)
class Classes:
    """Each dictionary has the log's spellings, by key."""

    positive: dict[str, str]
    negative: dict[str, str]
    skipped: dict[str, str]
    unticked: set[tuple[()] | None]
    """The kinds of empty answer that count as no."""
    several: bool
    """Whether an answer may tick a positive and a negative class together."""

    @classmethod
    def as_named(cls, names: dict[str, Any]) -> "Classes":
        """From a judgment table's `attrs["classes"]`."""
        positive, negative = (
            {class_key(name): name for name in np.atleast_1d(names[side]).tolist()}
            for side in ("positive", "negative")
        )
        return cls(positive, negative, {}, set(), several=False)

    def code(self, key: str) -> int:
        """1 or 0 for a class, or for a plain yes or no that is not one; else BLANK."""
        for sides in ((self.negative, self.positive), (NO, YES)):
            for code, keys in enumerate(sides):
                if key in keys:
                    return code
        return BLANK

    def labels(self, column: ClassColumn, are_truths: bool = False) -> np.ndarray:
        """1, 0 or BLANK for each cell."""
        unticked = self.unticked
        if are_truths:  # a blank truth is unknown, even for a tick box
            unticked = {()} if unticked else set()
        *values, blank = [self._label(keys, unticked) for keys in (*column.ticks, None)]
        return spread(np.array(values, np.int8), column.codes, blank)

    def _label(self, keys: tuple[str, ...] | None, unticked: Collection[object]) -> int:
        if not keys:
            return 0 if keys in unticked else BLANK
        sides = {key in self.positive for key in keys if key not in self.skipped}
        return max(sides) if len(sides) == 1 or (sides and self.several) else BLANK

    def note(self, tally: Counter[tuple[str, ...] | None]) -> str:
        """Which classes were taken for what, and how often each was answered."""
        counts = by_class(tally)
        answered = [
            f"{quoted(name)} {counts[key]:,}"
            for key, name in (self.positive | self.negative).items()
            if counts[key]
        ]
        negative = [listed(sorted(self.negative.values()))] if self.negative else []
        if self.unticked:
            negative.append("nothing ticked")
            answered.append(f"nothing ticked {sum(tally[kind] for kind in self.unticked):,}")
        synonyms = self.positive.keys() <= YES
        positive = listed(list(self.positive.values())[: 1 if synonyms else None])
        others = f" and {' and '.join(negative)} as negative" if negative else ""
        more = ", ..." if len(answered) > 12 else ""
        totals = f" Answers: {', '.join(answered[:12])}{more}." if answered else ""
        return ReadAs("Took {} as positive{}.{}", positive, others, totals)


def named_classes(options: Options) -> set[str]:
    return set(map(class_key, (*options.positive, *options.negative, *options.skip)))


def choose_classes(
    answers: ClassColumn | None,
    truths: list[ClassColumn],
    options: Options,
    is_form: bool,
    source: str,
) -> Classes:
    """Sort the classes, or ask where that would be a guess.

    `is_form` says that each row was submitted, so that a blank may be a box left unticked.
    """
    words = Words(answers, truths, options, source)
    if 0 < len(words.third) <= MOST_ASKED:
        raise _class_or_not(words.spellings[words.third[0]], words.counts[words.third[0]], source)
    unticked = words.unticked(is_form)
    positive = words.positives(is_tick_box=bool(unticked))
    has_negative = bool(unticked or set(words.given) - positive)
    skipped = words.no_answers(positive, has_negative)
    negative = set(words.negative)
    if unticked or (words.are_yes_or_no and words.given):  # so a truth may be a plain yes or no
        only_truths = set(words.classes) - words.answered - negative
        positive |= set() if are_yes_or_no(words.given) else YES & only_truths
        negative |= {key for key in only_truths if is_no(key, words.spellings)}
    for truth in truths if answers else ():
        strangers = words.unanswered(truth) - positive - negative - skipped
        if strangers and (has_negative or len(strangers) > 1):
            raise _unlike_the_answers(truth, strangers, words.spelled(words.given).values(), source)
    return Classes(
        words.spelled(positive) or {min(positive): min(positive)},
        words.spelled(words.spellings.keys() - positive - skipped),
        words.spelled(skipped),
        unticked,
        several=words.tick_several and not words.are_yes_or_no,
    )


class Words:
    """Every word among a log's answers and truths, by key, and what is known of each."""

    def __init__(
        self, answers: ClassColumn | None, truths: list[ClassColumn], options: Options, source: str
    ) -> None:
        self.options, self.source = options, source
        self.spellings: dict[str, str] = {}
        for column in ([answers] if answers else []) + truths:
            self.spellings |= {k: v for k, v in column.spellings.items() if k not in self.spellings}
        self.tally = answers.tally() if answers else Counter()
        self.counts = by_class(self.tally)
        self.answered = set(answers.spellings if answers else self.spellings)
        self.negative = set(map(class_key, options.negative))
        self.wanted = set(map(class_key, options.positive))
        self.wanted |= {key for key in self.spellings if self.wanted & _levels(key)}

        named = named_classes(options) | self.wanted
        unnamed = [key for key in self.spellings if key not in named]
        self.assumed = set(filter(means_no_answer, unnamed))
        self.skipped = self.assumed | set(map(class_key, options.skip))
        unnamed = [key for key in unnamed if key not in self.skipped]
        self.doubtful = [key for key in unnamed if may_mean_no_answer(key, self.spellings)]
        self.classes = [
            k for k in self.spellings if k not in self.skipped and k not in self.doubtful
        ]
        self.given = [key for key in self.classes if key in self.answered]
        self.third = [key for key in beside_yes_and_no(self.given) if key not in named]
        self.are_yes_or_no = are_yes_or_no(self.given) or bool(evident_positives(self.given))
        self.tick_several = any(len(keys or ()) > 1 for keys in self.tally)

    def spelled(self, keys: Collection[str]) -> dict[str, str]:
        wanted = set(keys)
        return {key: name for key, name in self.spellings.items() if key in wanted}

    def unanswered(self, truth: ClassColumn) -> set[str]:
        """The truths that nobody answered, or only a stray beside two other classes."""
        counts = by_class(truth.tally()) if len(self.given) > 2 else Counter()
        strays = {key for key, count in counts.items() if count > _SELDOM * self.counts[key]}
        return (truth.spellings.keys() - self.answered) | strays

    def unticked(self, is_form: bool) -> set[tuple[()] | None]:
        """The kind of empty answer that means no, if any: an empty list, or else a blank."""
        given, tally = self.given, self.tally
        kind: tuple[()] | None = () if tally[()] else None
        empty, rows = tally[kind], tally.total() - (tally[None] if tally[()] else 0)
        if {"", EMPTY} & self.negative:
            return {kind}
        offers_no = self.are_yes_or_no and not set(given) <= YES
        if {"", EMPTY} & self.skipped or not empty or not given or offers_no:
            return set()
        alone = given[0] if len(given) == 1 and not self.doubtful else None
        if alone in TICKS:
            return {kind}
        if is_form or kind == ():
            is_box = alone is not None and (alone in YES | self.wanted or 2 * empty >= rows)
            if is_box or self.tick_several:
                return {kind}
            is_unclear = empty > _STRAY_SHARE * rows
        else:
            is_unclear = (alone is not None or self.tick_several) and empty > _STRAY_BLANKS
        if is_unclear:
            raise ask(
                f"{self.source}: {empty:,} of {counted(rows, 'answer')} are empty, and the others "
                f"are {listed(self.spelled(given).values())}. Say what an empty one means:",
                {
                    option("negative", EMPTY): "no, as in a box left unticked",
                    option("skip", EMPTY): "no answer",
                },
            )
        return set()

    def positives(self, is_tick_box: bool) -> set[str]:
        wanted, given = set(self.wanted), self.given
        # A tick box's one class is the one to find, unless it has a name and another is named.
        if is_tick_box and len(given) == 1 and (not wanted or given[0] in TICKS):
            wanted |= set(given) - self.negative
        left = [key for key in self.classes if key not in self.negative]
        if not are_yes_or_no([*left, *wanted]):
            only_one = left if len(left) == 1 < len(self.classes) else []
            by_answers = evident_positives(given) if len(given) > 1 else []
            positive = wanted or set(evident_positives(left) or only_one or by_answers)
        elif wanted <= YES:
            positive = wanted | YES.intersection(left) or {"1"}
        else:
            positive = wanted | set(left) - YES
        if not positive:
            words = self.spelled([*self.classes, *self.doubtful])
            raise _which_is_positive(words, self.doubtful, self.counts, self.source)
        for name in (*self.options.positive, *self.options.negative):
            _check_exists(name, self.spellings, self.classes, self.source)
        near = near_positives(self.classes, positive)
        for key, name in self.spelled(set(left) - positive).items():
            is_short = is_initial(key, positive) and key not in NO
            _check_not_positive(name, positive, is_short or key in near, self.source)
        return positive

    def no_answers(self, positive: set[str], has_negative: bool) -> set[str]:
        """The words that mean no answer, asking about each that could as well be a class."""
        skipped = set(self.skipped)
        for key in self.doubtful:
            is_only_negative = key in {*NOTHING, "pass"} and set(self.given) <= positive
            if is_only_negative and self.options.positive and not self.are_yes_or_no:
                continue
            is_dash = key in NOTHING and not key.isalpha()
            is_spare = key not in self.answered or (
                has_negative and (self.are_yes_or_no or is_dash)
            )
            if not is_spare or key.lstrip("-").isdigit():
                raise _class_or_not(self.spellings[key], self.counts[key], self.source)
            skipped.add(key)
        for key in self.assumed if not has_negative and skipped.issuperset(self.doubtful) else ():
            if 2 * self.counts[key] > self.tally.total():  # people may skip to say no
                raise _class_or_not(self.spellings[key], self.counts[key], self.source)
        return skipped


def by_class(tally: Counter[tuple[str, ...] | None]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for keys, count in tally.items():
        counts.update(dict.fromkeys(keys or (), count))
    return counts


def _levels(key: str) -> set[str]:
    """A branch of a taxonomy stands for all the classes under it."""
    return {key, *key.split(PATH)}


def _which_is_positive(
    spellings: dict[str, str], doubtful: list[str], counts: Counter[str], source: str
) -> InputError:
    numeric = all(re.fullmatch(r"[-\d.,% ]+", key) for key in spellings)
    hint = " For a slider, use --probability and --scale." if numeric else ""
    if len(spellings) == 3 and {"0", "1"} < spellings.keys():
        doubtful = [key for key in spellings if key not in ("0", "1")]
    if names := [spellings[key] for key in doubtful]:
        hint += f" If {listed(names)} is no answer, add {option('skip', *names)}"
    return ask(
        f"{source}: cannot tell which of {listed(sorted(spellings.values()))} is the positive "
        "class. Name it with --positive, once for each if there are several; the others then "
        f"count as negative.{hint}",
        {
            option("positive", spellings[key]): counted(counts[key], "answer")
            for key in sorted(spellings, key=lambda key: (key in doubtful, counts[key]))
        },
    )


def _check_exists(name: str, spellings: dict[str, str], classes: list[str], source: str) -> None:
    key = class_key(name or EMPTY)
    known = {EMPTY}.union(*map(_levels, spellings))
    if key not in known and not are_yes_or_no([*classes, key]):
        raise NoClassError(
            f"{source} has no class {quoted(name)}. {suggestion(name, spellings.values())}"
            f"Give --positive one of {listed(spellings.values())}.",
            tuple(spellings[key] for key in classes),
        )


def _class_or_not(name: str, count: int, source: str) -> InputError:
    where = counted(count, "answer") if count else "among the truths"
    return ask(
        f"{source}: {quoted(name)} ({where}) may mean no answer, or be a class. "
        "Unless it is one for --positive, say which:",
        {option("skip", name): "no answer", option("negative", name): "a class that counts as no"},
    )


def _check_not_positive(name: str, positive: set[str], is_alike: bool, source: str) -> None:
    """None of `S`, `spam!` and `spam, rude` must count as no, where the class to find is `spam`."""
    ticks = len(pieces(name)) > 1 and positive.intersection(map(class_key, pieces(name)))
    if ticks or is_alike:
        doubt = "tick a positive class among others" if ticks else "stand for a positive class"
        raise ask(
            f"{source}: {quoted(name)} may {doubt}. Say which it is:",
            {
                option("positive", name): "also positive",
                option("negative", name): "a class that counts as no",
            },
        )


def _unlike_the_answers(
    truth: ClassColumn, strangers: set[str], answers: Iterable[str], source: str
) -> InputError:
    """A truth such as `later`, or one in another vocabulary, must not pass for a negative."""
    names = [name for key, name in truth.spellings.items() if key in strangers]
    choices = {}
    if len(names) > MOST_ASKED:
        choices[option("ignore", truth.name)] = "it is a column of the log that holds no truths"
    for name in names[:MOST_ASKED]:
        choices[option("skip", name)] = "the truth is not known"
        choices[option("negative", name)] = "a class that counts as no"
        choices[option("positive", name)] = "also positive"
    return ask(
        f"{source}: the truth in column {truth.name!r} has {listed(names)}, but the answers are "
        f"{listed(answers)}. Spell the classes alike in both, and leave an unknown truth blank; "
        "or say what each means:",
        choices,
    )
