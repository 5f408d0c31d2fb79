import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from labelsim.logs.errors import InputError
from labelsim.logs.reading import read_log
from labelsim.logs.writing import write_log

LOG = pd.DataFrame({"task": list("abcd"), "worker": "w", "label": ["cat", "dog", "cat", "dog"]})


def marked(log, column):
    return "".join(log["task"][log[column]])


def test_reviews_give_truths_but_no_gold_column():
    bare = LOG.assign(truth=["cat", None, None, None])
    log = read_log(bare, positive="cat", reviews=pd.Series({"b": "cat", "c": None, "z": "dog"}))
    assert log["truth"].fillna(-1).tolist() == [1, 1, -1, -1]
    assert marked(log, "reviewed") == "b" and "gold" not in log
    assert "Ignored 1 reviewed task that the log does not have." in log.attrs["notes"]


def test_a_gold_table_always_gives_a_gold_column():
    assert marked(read_log(LOG, positive="cat", gold=pd.Series({"a": "cat"})), "gold") == "a"


def test_a_reviewed_task_is_never_gold():
    gold, reviews = pd.Series({"a": "cat", "b": "dog"}), pd.Series({"b": "dog", "c": "dog"})
    log = read_log(LOG, positive="cat", gold=gold, reviews=reviews)
    assert (marked(log, "gold"), marked(log, "reviewed")) == ("a", "bc")
    assert_frame_equal(read_log(log.assign(gold=[True, True, False, False])), log)
    with pytest.raises(InputError, match="Give each task one truth"):
        read_log(LOG, positive="cat", gold=gold, reviews=pd.Series({"b": "cat"}))


@pytest.mark.parametrize("rows", ["", "a,\n"])
def test_reviews_may_not_have_begun(tmp_path, rows):
    (tmp_path / "reviews.csv").write_text(f"task,truth\n{rows}")
    assert marked(read_log(LOG, positive="cat", reviews=tmp_path / "reviews.csv"), "reviewed") == ""


@pytest.mark.parametrize("option", ["gold", "reviews"])
@pytest.mark.parametrize("truths", [{"a": "dog", "b": "Cat"}, {"a": 0, "b": 1}])
def test_a_table_can_be_added_to_a_log_that_was_read(option, truths):
    at_once = read_log(LOG, positive="cat", **{option: pd.Series({"a": "dog", "b": "cat"})})
    table = {option: pd.Series(truths)}
    later = read_log(read_log(LOG, positive="cat"), **table)
    for log in (later, read_log(later), read_log(later, positive="cat", **table)):
        assert_frame_equal(log, at_once)
        assert log.attrs["classes"] == at_once.attrs["classes"]


def test_truths_that_could_be_classes_or_their_codes_are_refused():
    log = read_log(LOG.assign(label=[0, 1, 0, 1]), positive=0)
    with pytest.raises(InputError, match="first reads the log"):
        read_log(log, reviews=pd.Series({"a": 0}))


def test_reviews_survive_writing_and_are_not_gold_for_crowdkit(tmp_path):
    bare = LOG.assign(truth=["cat", None, None, None])
    log = read_log(bare, positive="cat", reviews=pd.Series({"b": "cat"}))
    assert_frame_equal(read_log(write_log(log, tmp_path / "own.csv")[0]), log)
    _, gold = write_log(log, tmp_path / "log.csv", "crowdkit")
    assert gold.read_text().splitlines() == ["task,label", "a,1"]


@pytest.mark.parametrize("table", ["gold", "reviews"])
@pytest.mark.parametrize("classes", [("cat", "dog"), (0, 1)])
def test_in_our_own_labels_1_is_positive_whatever_the_logs_classes(save, read, table, classes):
    log = save("task,worker,label / a,u,{} / b,u,{}".format(*classes))
    ours = save("task,probability,label,votes / a,0.9,1,1 / b,0.1,0,1", "labels.csv")
    assert read(log, f"--positive {classes[0]} --{table} {ours}")["truth"].tolist() == [1, 0]


def test_every_table_of_reviews_counts(save, read):
    log = save(LOG.to_dict("records"))
    first, second = save("task,truth / a,dog", "one.csv"), save("task,truth / d,cat", "two.csv")
    both = read(log, f"--positive cat --reviews {first} --reviews {second}")
    assert both["truth"].fillna(-1).tolist() == [0, -1, -1, 1] and marked(both, "reviewed") == "ad"
