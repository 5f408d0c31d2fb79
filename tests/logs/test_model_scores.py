import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim import read_log, write_log
from labelsim.crowd.answers import index_log
from labelsim.logs.errors import InputError

LOG = pd.DataFrame(
    {"task": list("aabbc"), "worker": list("xyxyx"), "label": ["cat", "dog", "dog", "dog", "cat"]}
)


def scores_of(table):
    log = index_log(table)
    return dict(zip(log.task_names, log.answers.score.round(6), strict=True))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Score": [0.9, 0.2, 0.5]}, [0.9, 0.2, 0.5]),
        ({"margin": ["-3,5", "12", "0"]}, [-3.5, 12, 0]),
        ({"score": ["Cat", "dog", "yes"]}, [1, 0, 1]),
        ({"p_dog": [0.1, 0.4, 0], "p_cat": [0.9, 0.2, 1], "p_fox": [0, 0.4, 0]}, [0.9, 0.2, 1]),
        ({"p_dog": [0.1, 0.8, 0.5]}, [0.9, 0.2, 0.5]),
        ({"p_dog": np.log([0.1, 0.8, 0.5]), "p_cat": np.log([0.9, 0.2, 0.5])}, [0.9, 0.2, 0.5]),
    ],
)
def test_a_scores_table_gives_each_task_one_number(columns, expected):
    scores = pd.DataFrame({"task": list("abc"), **columns})
    at_once = read_log(LOG, positive="cat", scores=scores)
    later = read_log(read_log(LOG, positive="cat"), scores=scores)
    assert scores_of(at_once) == scores_of(later) == dict(zip("abc", expected, strict=True))


def test_tasks_with_a_score_and_no_answer_reach_the_methods_with_their_truths(tmp_path):
    scores = pd.Series({"A": 0.1, "a": 0.9, "b": 0.2, "z": 0.7})
    table = read_log(LOG, positive="cat", scores=scores, reviews=pd.Series({"z": "cat"}))
    assert len(table) == len(LOG)
    assert "Kept 2 tasks with a score and no answer (the first is 'A')." in table.attrs["notes"]
    table.to_parquet(tmp_path / "answers.parquet")
    for again in (table, read_log(table), read_log(write_log(table, tmp_path / "log.csv"))):
        answers = index_log(again).answers
        np.testing.assert_equal(answers.score, [0.1, 0.9, 0.2, np.nan, 0.7])
        assert answers.votes.tolist() == [0, 2, 2, 1, 0]
        assert answers.review_truth.tolist() == [-1, -1, -1, -1, 1]
        assert not any("Dropped" in note for note in again.attrs["notes"])


def test_scores_and_shown_follow_their_tasks_and_rows():
    log = LOG.assign(score=[1.5, None, 2.5, 2.5, 3.5], shown=["no", "yes", "", "yes", "no"])
    answers = index_log(read_log(log, positive="cat")).answers
    some = answers.of_tasks(np.array([False, True, True])).extended([2, 0], [0, 2], [1, 1])
    np.testing.assert_equal(some.score, [2.5, 3.5, np.nan])
    assert some.shown.tolist() == [False, True, False, False, False]


def test_whole_numbers_that_a_spreadsheet_respelled_name_the_same_tasks():
    scores = pd.DataFrame({"task": ["1.0", "2.0", "7.0"], "score": [0.9, 0.2, 0.5]})
    table = read_log(LOG.assign(task=[1, 1, 2, 2, 2]), positive="cat", scores=scores)
    assert scores_of(table) == {1: 0.9, 2: 0.2, 7: 0.5}


def test_a_platform_carries_the_score_among_its_inputs():
    columns = {"task": "HITId", "worker": "WorkerId", "label": "Answer.pet"}
    batch = LOG.rename(columns=columns).assign(AssignmentId=range(5), AssignmentStatus="Approved")
    table = read_log(batch.assign(**{"Input.score": [0.9, 0.9, 0.2, 0.2, 0.5]}), positive="cat")
    assert scores_of(table) == {"a": 0.9, "b": 0.2, "c": 0.5}


def test_the_answer_before_the_suggestion_counts():
    log = pd.DataFrame({"task": 1, "worker": 1, "label": [1, 0], "shown": [1, 0], "trial": 3})
    assert read_log(log)[["label", "shown"]].to_numpy().tolist() == [[0, False]]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"task": ["q"], "score": [0.5]}, "none of the log's tasks"),
        ({"task": ["a", "a"], "score": [0.5, 0.6]}, "row 1: the score of task 'a' differs"),
        ({"task": ["a", "b"], "score": ["cat", "fox"]}, "'fox' in column 'score' is neither"),
        ({"task": ["a"], "p_A": [0.5], "p_B": [0.5]}, "not for the positive class"),
        ({"task": ["a"], "one": [0.5], "two": [0.5]}, "needs a header"),
    ],
)
def test_unusable_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        read_log(LOG, positive="cat", scores=pd.DataFrame(scores))


def test_a_score_column_that_differs_within_a_task_is_no_models():
    table = read_log(LOG.assign(score=[5, 4, 3, 2, 1]), positive="cat")
    assert "score" not in table
    assert any(note.startswith("Left out the score column") for note in table.attrs["notes"])


def test_a_model_as_a_worker_on_a_slider_keeps_the_peoples_answers():
    model = pd.DataFrame({"task": list("abc"), "worker": "model", "probability": [0.9, 0.2, 0.6]})
    for log in (pd.concat([LOG, model]), [LOG, model]):
        table = read_log(log, positive="cat")
        assert table["probability"].tolist() == [1, 0, 0, 0, 1, 0.9, 0.2, 0.6]
        assert table["label"].tolist() == [1, 0, 0, 0, 1, 1, 0, 1]


def test_a_method_that_ignores_scores_says_so():
    scores = pd.Series({"a": 0.9, "z": 0.7})
    labels = labelsim.aggregate(LOG, "mean", positive="cat", scores=scores)
    assert labels["task"].tolist() == ["a", "b", "c"]
    assert any("scores, so 1 task got no label" in note for note in labels.attrs["notes"])
