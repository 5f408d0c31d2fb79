import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from labelsim.logs.errors import InputError
from labelsim.logs.reading import read_log
from labelsim.logs.writing import write_log


@pytest.fixture
def log():
    return read_log(
        pd.DataFrame(
            {
                "task": list("aaabbbccc"),
                "worker": list("uvw") * 3,
                "probability": [0.9, 0.8, 1 / 3, 0.1, 0.7, 0.2, 0.6, 1, 0],
                "truth": np.repeat([1, 0, np.nan], 3),
                "gold": np.repeat([True, False, False], 3),
                "time": np.arange(9) / 7,
            }
        )
    )


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_written_log_reads_back_the_same(tmp_path, log, name):
    write_log(log, tmp_path / name)
    assert_frame_equal(read_log(tmp_path / name), log, check_exact=True)


def test_crowdkit_gets_the_truth_of_gold_tasks_only(tmp_path, log):
    answers, gold = write_log(log, tmp_path / "log.csv", "crowdkit")
    assert answers.read_text().splitlines()[:2] == ["task,worker,label", "a,u,1"]
    assert gold.read_text().splitlines() == ["task,label", "a,1"]


def test_crowdkit_itself_reads_the_files(tmp_path, log):
    aggregation = pytest.importorskip("crowdkit.aggregation")
    answers, gold = map(pd.read_csv, write_log(log, tmp_path / "log.csv", "crowdkit"))
    majority = {"a": 1, "b": 0, "c": 1}
    assert aggregation.MajorityVote().fit_predict(answers).to_dict() == majority
    weighted = aggregation.GoldMajorityVote().fit(answers, gold.set_index("task")["label"])
    assert weighted.skills_.to_dict() == {"u": 1, "v": 1, "w": 0}


def test_an_existing_file_is_kept_unless_asked(tmp_path, log):
    (tmp_path / "log_gt.csv").write_text("mine")
    with pytest.raises(InputError, match=r"log_gt\.csv exists"):
        write_log(log, tmp_path / "log.csv", "crowdkit")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    write_log(log, tmp_path / "log.csv", "crowdkit", overwrite=True)
    assert (tmp_path / "log_gt.csv").read_text() != "mine"


def test_a_formula_stays_text(tmp_path, log):
    write_log(log.assign(worker="=SUM(A1)"), tmp_path / "log.csv")
    assert ",'=SUM(A1)," in (tmp_path / "log.csv").read_text()
