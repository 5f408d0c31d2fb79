"""The spellings of classes and non-answers: yes, no, a tick, or no answer at all."""

import re
from collections.abc import Collection, Container

from labelsim.logs.cells import folded

YES = frozenset({"1", "true", "yes", "positive", "y", "t", "pos", "on"})
NO = frozenset({"0", "false", "no", "negative", "n", "f", "neg", "off"})
_SENTIMENTS = frozenset({"positive", "negative", "pos", "neg"})
"""Beside these a third class, such as `neutral`, is usual."""
_DENIALS = ("not", "non", "no")
TICKS = frozenset({"on", "checked", "x", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"})
NOTHING = frozenset({"none", "nothing", "-", "--", "\N{EN DASH}", "\N{EM DASH}"})
"""The negative class where there is no other, as in `spam` or `none`."""

# Matched against a class's letters alone, so `can't tell`, `Cant_tell` and `CanTTell` are one.
_NO_ANSWER = (
    "skip(ped)?|unsure|notsure|dono?tknow|noidea|noanswer|(un|not)answered|abstain(ed)?"
    "|(cant|cannot|unableto|(hard|impossible)to)(tell|say|decide|(be)?determined?|judge|answer)"
)
_MAYBE_NO_ANSWER = (
    "unknown|unclear|uncertain|undecided|undefined|unlabell?ed|missing|ambiguous|maybe|idk|tbd"
    "|notapplicable|na|dk|nil|timed?out|noresponse|undetermined|indeterminate|.*(not|nt)load.*"
)
_BESIDE_PASS = ("fail", "failed", "reject", "rejected", "defect", "not pass", "no pass")
"""Beside one of these, `pass` is a verdict and not a turn given up."""
_SYMBOLS = re.compile(r"\?+|\.|#(value!|ref!|name\?|div/0!|num!|null!)|[(<\[](blank|empty)[)>\]]")
_CODES = re.compile(r"-\d{1,6}|9{1,6}|9{1,5}[78]|7{2,6}|8{2,6}")
# Signs part real classes, such as `A+` and `A-` or `>50K` and `<=50K`. So do marks within a number.
_STRAY_MARKS = re.compile(
    r"""(?<!\d)\s|["'()\[\]]|(?:[^\w+<>=\u2264\u2265#%-]|_)(?!\d)|(?<=[^\W\d])[-_](?=\w)"""
)


def class_key(value: object) -> str:
    """One spelling for `Blast`, `blast` and `blast.`, and for `1`, `1,00` and `1.0e+00`."""
    key = " ".join(folded(value).replace("\N{MINUS SIGN}", "-").split())
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2}|\.0+)?(?:e\+00)?", key)
    return whole[1] if whole else re.sub(r"(?<=\w)\.$", "", key)


def near_positives(classes: Collection[str], positive: Collection[str]) -> dict[str, str]:
    """Classes that only punctuation or spaces part from a positive one, each with that one."""
    graded = any("+" in key for key in classes)

    def bare(key: str) -> str:
        plain = _STRAY_MARKS.sub("", key)
        return class_key(plain if graded or len(plain) < 4 else plain.removesuffix("-"))

    wanted = {bare(key): key for key in positive if key in classes and bare(key)}
    others = (key for key in classes if key not in positive)
    return {key: wanted[bare(key)] for key in others if bare(key) in wanted}


def is_no(key: str, classes: Container[str]) -> bool:
    # Beside 0, a -1 is more likely "unknown" than "no".
    return key in NO or (key == "-1" and "0" not in classes)


def are_yes_or_no(classes: Collection[str]) -> bool:
    return all(key in YES or is_no(key, classes) for key in classes)


def beside_yes_and_no(classes: Collection[str]) -> list[str]:
    """The other answers to a question that offers yes and no, or `spam` and `not spam`."""
    said = (YES | NO).intersection(classes) - _SENTIMENTS
    if said.isdisjoint(YES) or said.isdisjoint(NO):
        said = frozenset(_opposites(classes))
    # Classes may be numbered from 0, or lettered.
    series = r"[-\d.,]+|[a-z]" if all(len(key) == 1 for key in said) else ""
    return [key for key in classes if said and key not in said and not re.fullmatch(series, key)]


def evident_positives(classes: Collection[str]) -> list[str]:
    """The classes that are positive without being named; none if that would be a guess."""
    if are_yes_or_no(classes):
        return [key for key in classes if key in YES]
    return _opposites(classes)[:1] if len(classes) == 2 else []


def _opposites(classes: Collection[str]) -> list[str]:
    denials = (re.fullmatch(rf"{no}([-_ ].+|.{{3,}})", key) for key in classes for no in _DENIALS)
    pairs = ([denial[1].lstrip("-_ "), denial[0]] for denial in denials if denial)
    return next((pair for pair in pairs if pair[0] in classes), [])


def means_no_answer(key: str) -> bool:
    return bool(_SYMBOLS.fullmatch(key) or re.fullmatch(f"i?({_NO_ANSWER})", _letters(key)))


def may_mean_no_answer(key: str, classes: Container[str]) -> bool:
    """A word that is a class in some logs, or a code that stands apart from the other numbers."""
    if _CODES.fullmatch(key):
        code = int(key)
        on_a_scale = (code - 1,) if code == -1 else (code - 1, code + 1, -code)
        return not is_no(key, classes) and not any(str(n) in classes for n in on_a_scale)
    if key == "pass":
        return not any(verdict in classes for verdict in _BESIDE_PASS)
    in_phrase = any(map(means_no_answer, re.split(r"\s*[-/(),:]\s*|\bor\b", key)))
    return key in NOTHING or in_phrase or bool(re.fullmatch(_MAYBE_NO_ANSWER, _letters(key)))


def is_initial(key: str, classes: Collection[str]) -> bool:
    """Whether the key may be someone's `s` for `spam`."""
    return len(key) == 1 and key.isalpha() and any(len(c) > 2 and c[0] == key for c in classes)


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key)
