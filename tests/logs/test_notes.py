import pickle

import pandas as pd
import pytest

from labelsim.cli.printing import _merged
from labelsim.logs.note_kinds import Dropped, ReadAs
from labelsim.logs.reading import read_log

NOTES = [
    "Took '{a}' as positive and '{0' as negative. Answers: '{a}' 1, '{0' 1.",
    "Read 2 answers by 2 workers to 1 task: task 'task', worker 'worker', label '{}'.",
    "Dropped 1 row with no answer ('b}' 1; the first is line 4).",
    "Dropped 1 repeated answer: a person's first answer to a task counts.",
]


@pytest.fixture
def log(save):
    path = save("task,worker,{} / t,u,{a} / t,v,{0 / t,w,b} / t,u,{a}")
    return read_log(path, label="{}", positive="{a}", skip="b}")


def test_notes_keep_their_braces_and_kinds_when_copied_or_pickled(log):
    for table in (log, log.copy(), pickle.loads(pickle.dumps(log))):
        assert table.attrs["notes"] == NOTES
        assert list(map(type, table.attrs["notes"])) == [ReadAs, ReadAs, Dropped, Dropped]


def test_a_log_from_parquet_is_read_again_with_the_same_notes(log, tmp_path):
    log.to_parquet(tmp_path / "log.parquet")
    assert read_log(pd.read_parquet(tmp_path / "log.parquet")).attrs["notes"] == NOTES


def test_what_was_dropped_is_shown_on_one_line(log):
    assert list(_merged(log.attrs["notes"])) == [*NOTES[:2], " ".join(NOTES[2:])]
