import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim import read_log, write_log
from labelsim.crowd.answers import index_log
from labelsim.logs.errors import InputError


def log_of(labels, **columns):
    rows = np.arange(len(labels))
    return pd.DataFrame({"task": rows // 2, "worker": rows % 2, "label": labels, **columns})


PETS = log_of(["Dog", "dog.", "cat", "skip", "fox", "cat"], truth=["DOG", "", "", "", "tbd", ""])


def test_classes_keep_their_spelling_and_non_answers_are_dropped():
    table = read_log(PETS, classes="auto")
    assert table.attrs["classes"] == {"all": ["cat", "Dog", "fox"]}
    assert table["label"].tolist() == ["Dog", "Dog", "cat", "fox", "cat"]
    log = index_log(table)
    assert log.answers.value.tolist() == [1, 1, 0, 2, 0]
    assert log.truth.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 2, 1, 2], [1, 2, 10]),
        (["10", "2", "1", "2"], ["1", "2", "10"]),
        (["positive", "neutral", "negative", "-"], ["negative", "neutral", "positive"]),
        (["a", "b", "c", "none"], ["a", "b", "c", "none"]),
        (range(100), list(range(100))),
    ],
)
def test_these_are_many_classes(labels, classes):
    assert read_log(log_of(labels), classes="auto").attrs["classes"] == {"all": classes}


@pytest.mark.parametrize("labels", [["yes", "no", "partly"], [-1, 0, 1], ["cat", "dog", "unknown"]])
def test_a_third_word_beside_two_classes_is_a_class_only_when_told(labels):
    with pytest.raises(InputError, match="--classes many"):
        read_log(log_of(labels), classes="auto")
    assert set(read_log(log_of(labels), classes="many")["label"]) == set(labels)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (log_of([0.1, 0.5, 0.9]), "--probability"),
        (log_of([0, 35, 70, 100]), "--probability"),
        (log_of([f"c{n}" for n in range(101)]), "limit of 100 classes"),
        (log_of(["a", "b", "c", "a|b"]), "--positive"),
        (log_of(list("abca"), truth=[0, 0, 1, 1]), "Spell the classes alike"),
    ],
)
def test_these_are_not(log, message):
    with pytest.raises(InputError, match=message):
        read_log(log, classes="auto")


def test_only_aggregate_does_without_a_positive_class():
    for read in (read_log, labelsim.fit):
        with pytest.raises(InputError, match="--positive"):
            read(PETS)
    with pytest.raises(InputError, match="Only aggregate takes --classes"):
        labelsim.fit(PETS, classes="many")


def test_class_scores_survive_reading_again_and_writing(tmp_path):
    scores = pd.DataFrame({"task": [0, 7], "P_FOX": [10, 0], "p_dog": [90, 20], "p_owl": [0, 80]})
    table = read_log(PETS, classes="auto", scores=scores, gold=pd.Series({7: "fox"}))
    answers, beside = write_log(table, tmp_path / "log.csv")
    from_files = read_log(answers, classes="auto", scores=beside)
    for again in (table, read_log(table, classes="auto"), from_files):
        log = index_log(again)
        assert log.class_names.tolist() == ["cat", "Dog", "fox", "owl"]
        np.testing.assert_allclose(log.answers.score[[0, 3]], [[0, 0.9, 0.1, 0], [0, 0.2, 0, 0.8]])
        assert log.answers.scored.tolist() == [True, False, False, True]
        assert log.answers.gold_truth.tolist() == [-1, -1, -1, 2]


def test_a_bare_label_is_a_score_and_a_lone_number_is_not():
    table = read_log(PETS, classes="auto", scores=pd.Series({0: "FOX", 1: "unsure", 5: "cat"}))
    nothing = [np.nan] * 3
    np.testing.assert_equal(
        index_log(table).answers.score, [[0, 0, 1], nothing, nothing, [1, 0, 0]]
    )
    with pytest.raises(InputError, match="a p_CLASS for each"):
        read_log(PETS, classes="auto", scores=pd.Series({0: 0.3}))
