"""Which answers are yes, which are no, and which are no answer."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelsim.logs.errors import InputError
from labelsim.logs.reading import read_log


def answers(*cells, **columns):
    more = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [
        {"task": f"t{at:02}", "worker": "w", "label": cell, **(more[at] if more else {})}
        for at, cell in enumerate(cells)
    ]


def forms(*cells):
    return [{"HITId": at, "WorkerId": "w", "Answer.q": cell} for at, cell in enumerate(cells)]


def labels(log):
    return "".join(map(str, log["label"]))


WORDS = ["skip", "SKIPPED", "-", "unsure", "Not sure", "can't tell", "I don\u2019t know", "?"]


@pytest.mark.parametrize("word", [*WORDS, "cant_tell", "#VALUE!"])
@pytest.mark.parametrize(
    ("classes", "words"), [("10", ""), ("10", "--positive 1"), (("cat", "dog"), "--positive cat")]
)
def test_a_word_for_no_answer_never_counts_as_no(save, read, word, classes, words):
    log = read(save(answers(*classes, word, word)), words)
    assert labels(log) == "10"
    assert f"Dropped 2 rows with no answer ({word!r} 2; the first is line 4)." in log.attrs["notes"]


@pytest.mark.parametrize("word", ["None", "unknown", "maybe", "Unclear", "Unsure - too dark"])
def test_beside_yes_and_no_a_doubtful_word_is_no_answer_and_elsewhere_it_is_asked(save, read, word):
    assert labels(read(save(answers("yes", "no", word)))) == "10"
    path = save(answers("cat", "dog", word))
    skip, negative = read.offers(path, "--positive cat")
    assert labels(read(path, f"--positive cat {skip}")) == "10"
    assert labels(read(path, f"--positive cat {negative}")) == "100"
    assert labels(read_log(path, positive=word)) == "001"


@pytest.mark.parametrize("code", [-1, -99, 99, 999])
def test_a_code_apart_from_the_others_is_asked(save, read, code):
    path = save(answers(1, 0, code))
    assert labels(read.following(path, f"--skip {code}")) == "10"
    assert labels(read.following(path, f"--negative {code}", words="--positive 1")) == "100"


@pytest.mark.parametrize(
    ("cells", "words", "expected"),
    [
        (("spam", "none"), "--positive spam", "10"),
        (("+", "-"), "--positive +", "10"),
        (("mild", "severe", "none"), "--positive mild --positive severe", "110"),
        (("a", "b", "c", "7"), "--positive a --positive C --skip 7.0", "101"),
        ((98, 99, 0), "--positive 0", "001"),
        (("yes", "no", "2"), "--skip 2", "10"),
        (("cat", "cat.", "dog"), "--positive cat", "110"),
    ],
)
def test_the_options_settle_it(save, read, cells, words, expected):
    assert labels(read(save(answers(*cells)), words)) == expected


def test_a_word_that_most_answers_are_beside_one_class_may_be_the_no(save, read):
    path = save(answers("spam", "skip", "skip"))
    assert labels(read.following(path, "--negative skip", words="--positive spam")) == "100"


def test_the_rarest_class_is_offered_first_and_quoted_for_a_shell(save, read):
    path = save(answers("it's $5; really", "fine", "fine", "none"))
    first = read.offers(path)[0]
    assert "--skip none" in read.message
    assert labels(read(path, f"{first} --skip none")) == "100"


def test_several_positive_classes_are_kept_when_the_log_is_read_again(save):
    once = read_log(save(answers("a", "b", "c", "x")), positive=["a", "b"], skip="x")
    assert once.attrs["classes"] == {"positive": ["a", "b"], "negative": ["c"]}
    assert read_log(once, positive=["b", "a"], skip="x").attrs == once.attrs
    assert read_log(once, gold=pd.Series({"t01": "b"}))["truth"].sum() == 1
    with pytest.raises(InputError, match="was read with 'c' as a class"):
        read_log(once, skip="c")


@pytest.mark.parametrize("word", ["unknown", "?", "None", "TBD"])
def test_a_word_for_no_truth_is_blank_beside_a_stray_answer(save, read, word):
    rows = answers("cat", "dog", "unsure", "dog", truth=["cat", "dog", word, word])
    log = read(save(rows), "--positive cat")
    assert log["truth"].fillna(-1).tolist() == [1, 0, -1]
    assert f"Took {word!r} as no truth." in log.attrs["notes"]


def test_any_other_truth_that_nobody_answered_is_asked(save, read):
    path = save(answers("cat", "dog", "bird", truth=["cat", "later", "fish"]))
    log = read.following(path, "--skip later", "--negative fish", words="--positive cat")
    assert log["truth"].fillna(-1).tolist() == [1, -1, 0]


def test_a_truth_of_minus_one_beside_answers_of_zero_is_asked(save, read):
    path = save(answers(1, 0, truth=[1, -1]))
    assert read.following(path, "--negative -1")["truth"].tolist() == [1, 0]
    assert read.following(path, "--skip -1")["truth"].count() == 1


def test_a_slider_has_no_answer_too(save, read):
    log = read(save(answers(80, "skip", -1, "None", 20)), "--scale 0-100 --skip -1")
    assert log["probability"].tolist() == [0.8, 0.2]


@pytest.mark.parametrize("rows", [forms, answers])
@pytest.mark.parametrize("tick", ["on", "x", "Checked"])
def test_a_blank_beside_a_tick_is_no(save, read, rows, tick):
    assert labels(read(save(rows(tick, "", "", tick)))) == "1001"


def test_a_forms_one_class_is_a_tick_box_where_it_is_rare_or_named(save, read):
    assert labels(read(save(forms("spam", "", "")))) == "100"
    path = save(forms("spam", "spam", ""))
    assert labels(read(path, "--positive spam")) == "110"
    assert labels(read.following(path, "--negative '(blank)'")) == "110"
    assert labels(read(save(forms("no", "no", "")))) == "00"


def test_mechanical_turks_empty_braces_are_a_blank(save, read):
    assert labels(read(save(forms("yes", "{}", "no")))) == "10"
    assert labels(read(save(forms("on", "{}", "{}")))) == "100"


def test_many_blanks_that_may_mean_no_are_asked(save, read):
    for rows, words in (
        (answers(1, "", "", ""), ""),
        (forms("spam", "", "", "rude"), "--positive spam"),
    ):
        path = save(rows)
        assert labels(read.following(path, "--negative '(blank)'", words=words)) == "1000"
        assert len(read.following(path, "--skip '(blank)'", words=words)) < 3


@pytest.mark.parametrize("truth", [("yes", "no"), (1, 0), ("on", "off")])
def test_a_tick_box_has_truths_of_yes_and_no(save, read, truth):
    rows = [
        {**row, "Input.truth": t} for row, t in zip(forms("on", "", ""), [*truth, ""], strict=True)
    ]
    assert read(save(rows))["truth"].fillna(-1).tolist() == [1, 0, -1]


def test_a_tick_box_with_truths_in_other_words_is_asked(save, read):
    rows = [
        {**row, "Input.truth": t} for row, t in zip(forms("on", ""), ["spam", "ham"], strict=True)
    ]
    log = read.following(save(rows), "--positive spam", "--negative ham")
    assert (labels(log), log["truth"].tolist()) == ("10", [1, 0])


@pytest.mark.parametrize(
    "both",
    ["rude|spam", "rude\nspam", "rude;spam", "rude, spam", '["rude", "spam"]', "['rude', 'spam']"],
)
def test_an_answer_may_tick_several_classes(save, read, both):
    log = read(save(forms(both, "rude", "spam", "")), "--positive spam")
    assert labels(log) == "1010"
    assert "'spam' 2, 'rude' 2, nothing ticked 1" in log.attrs["notes"][0]


def test_a_class_with_a_comma_is_split_only_into_known_classes(save, read):
    assert labels(read(save(answers("cat", "no, not at all")), "--positive cat")) == "10"
    path = save(answers("spam", "spam, rude", "fine"))
    assert labels(read.following(path, "--positive 'spam, rude'", words="--positive spam")) == "110"


def test_an_answer_of_both_yes_and_no_is_neither(save, read):
    assert labels(read(save(forms("yes", "yes|no", "no")))) == "10"


@given(
    st.lists(st.sets(st.sampled_from(["ant", "bee", "cow"])), max_size=8),
    st.sets(st.sampled_from(["ant", "bee"]), min_size=1),
    st.sampled_from([list, "|".join, "\n".join]),
)
def test_an_answer_is_positive_when_it_ticks_any_positive_class(ticks, positive, written):
    ticks = [{"ant", "bee", "cow"}, *ticks]
    frame = pd.DataFrame(forms(*(written(sorted(some)) for some in ticks)))
    expected = [int(bool(some & positive)) for some in ticks]
    assert read_log(frame, positive=sorted(positive))["label"].tolist() == expected


@pytest.mark.parametrize("classes", [("yes", "no"), (1, 0), ("spam", "not-spam")])
@pytest.mark.parametrize("named", [False, True])
def test_any_third_answer_beside_yes_and_no_is_asked(save, read, classes, named):
    path, words = save(answers(*classes, "later")), f"--positive {classes[0]}" * named
    assert labels(read.following(path, "--skip later", words=words)) == "10"
    assert labels(read.following(path, "--negative later", words=words)) == "100"
    assert labels(read(path, f"--positive {classes[0]} --positive later")) == "101"


@pytest.mark.parametrize(
    "classes", [(1, 0, 2), ("positive", "negative", "neutral"), (2, -2, 0), (9, 8, 0), "tfa"]
)
def test_a_third_class_in_a_series_counts_as_no(save, read, classes):
    assert labels(read(save(answers(*classes)), f"--positive {classes[0]}")) == "100"


@pytest.mark.parametrize("word", [-2, 9, 88, "N.A.", "no response", "Image did not load"])
def test_other_codes_and_phrases_for_no_answer_are_asked(save, read, word):
    path = save(answers(3, 4, word))
    skip, _ = read.offers(path, "--positive 3")
    assert labels(read(path, f"--positive 3 {skip}")) == "10"


def test_a_common_truth_that_only_a_stray_answered_is_asked(save, read):
    rows = answers("later", *["cat", "dog"] * 15, truth=["dog", "cat", *["later"] * 29])
    log = read.following(save(rows), "--skip later", words="--positive cat")
    assert log["truth"].count() == 1


def test_a_column_called_truth_may_hold_none(save, read):
    path = save(answers(1, 0, 1, 0, truth=["a cat", "a dog", "a hat", "a log"]))
    assert "truth" not in read.following(path, "--ignore truth")
