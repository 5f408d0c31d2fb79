"""Settings are named as people say them, from one table."""

import re
from typing import get_args

import pytest
from pydantic import BaseModel

from labelsim.agents import ANNOTATORS
from labelsim.analysis.methods import METHODS
from labelsim.report import names
from labelsim.scenarios.overrides import parse_assignment
from labelsim.scenarios.schema import Scenario


def fields(section="top", model=Scenario):
    """Every key of the schema, as its table, its name and its field."""
    for name, field in model.model_fields.items():
        yield section, name, field
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from fields(name, kind)


def built_in(registry):
    return [name for name in registry.names() if name not in registry.registered]


KEYS = [
    *fields(),
    *(key for name in built_in(ANNOTATORS) for key in fields("crowd", ANNOTATORS[name].Settings)),
]


def test_every_key_has_words_and_no_words_outlive_their_key():
    tables = names.NAMES.keys() - {"methods", "explained"}
    named = {(section, name) for section in tables for name in names.NAMES[section]}
    assert named == {(section, name) for section, name, _ in KEYS}, "edit report/names.toml"


def test_every_key_reads_as_words_at_its_default():
    paths = {"top": "", "crowd": "crowd.people.", "blocks": "contest.blocks.0."}
    for section, name, field in KEYS:
        key = paths.get(section, f"{section}.") + name
        value = field.default if isinstance(field.default, int | float) else "x"
        assert not re.search(r"[_={}]|[a-z]\.[a-z]{2}", names.title(key) + names.phrase(key, value))
        assert names.keyed(key).endswith(f" ({key})")


def test_every_built_in_method_is_named_and_explained():
    assert {*names.NAMES["methods"]} == {*names.NAMES["explained"]} == {*built_in(METHODS)}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("gold.prevalence", 0.4, "gold that is 40% positive"),
        ("contest.response", "probability", "a slider"),
        ("labels.votes", 1, "1 answer per task"),
        ("tasks.count", 20000, "20,000 tasks"),
        ("gold.feedback", False, "no feedback on gold"),
        ("crowd.experts.count", 3, "3 people in the group 'experts'"),
        ("contest.blocks.1.gold_share", 0.5, "gold on 50% of trials in the second block"),
        ("contest.blocks.3.trials", 1, "one trial in block 4"),
        ("contest.cycles", 3, "3 rounds"),
        ("tasks.periods", [0.1, 0.3], "share of positives in each period at 10%, 30%"),
        (
            "contest.blocks",
            [{"trials": 9}, {"trials": 5}],
            "9 trials in the first block and 5 trials in the second block",
        ),
        ("crowd.people.own_key", "{0}", "own key at {0}"),
    ],
)
def test_phrases(key, value, words):
    assert names.phrase(key, value) == words


@pytest.mark.parametrize(
    "value",
    [
        0.4,
        1e-05,
        True,
        "true",
        "word",
        "1",
        'a "b" \\ é',
        ["mean"],
        [{"trials": 9, "a b": {"c": False}}],
    ],
)
def test_an_assignment_reads_back_as_its_value(value):
    [text] = names.assignments({"some.key": value})
    assert parse_assignment(text) == ("some.key", value)
