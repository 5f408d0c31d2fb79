import inspect
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from labelsim.cli import app
from labelsim.logs.errors import InputError
from labelsim.logs.exporting import write_table
from labelsim.logs.reading import read_log
from labelsim.outputs import check_outputs

NAMES = ["#N/A", "-tJYN-eG1zk", "007", "=1+1", "@bob"]


def aggregate(*words):
    return CliRunner().invoke(app, ["aggregate", "--method", "mean", *map(str, words)])


@pytest.fixture
def log(tmp_path):
    pd.DataFrame({"task": NAMES, "worker": "w", "label": [0, 1, 0, 1, 1]}).to_csv(
        tmp_path / "log.csv", index=False
    )
    return tmp_path / "log.csv"


@pytest.mark.parametrize("name", ["aggregate", "fit"])
def test_a_command_has_every_option_of_read_log(name):
    flags = {flag for option in get_command(app).commands[name].params for flag in option.opts}
    _, *keywords = inspect.signature(read_log).parameters
    assert flags >= {f"--{keyword}" for keyword in keywords if keyword != "revised"}


def test_help_loads_no_numerical_library():
    code = "import sys, labelsim.cli; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "xlsx"])
def test_other_containers_keep_names_exact(log, suffix):
    out = log.with_name(f"labels.{suffix}")
    for _ in range(2):
        done = aggregate(log, "--out", out)
        assert done.exit_code == 0 and "apostrophe" not in done.output
    if suffix == "xlsx":
        _, *cells = next(openpyxl.load_workbook(out).active.columns)
        assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in NAMES]
    else:
        read = pd.read_parquet(out) if suffix == "parquet" else pd.read_json(out, lines=True)
        assert read["task"].tolist() == NAMES


def test_csv_says_when_names_gain_an_apostrophe(log):
    done = aggregate(log, "--out", log.with_name("labels.csv"))
    assert "3 names such as '-tJYN-eG1zk' gained a leading apostrophe" in done.output


def test_a_workbook_refuses_what_it_cannot_hold(tmp_path):
    for table in (pd.DataFrame({"task": ["a\x07"]}), pd.DataFrame({"task": range(2**20)})):
        with pytest.raises(InputError, match=r"Write \.csv"):
            write_table(table, tmp_path / "labels.xlsx")
    assert not list(tmp_path.iterdir())


def test_outputs_differ_from_each_other_and_from_the_reviews(log, tmp_path):
    with pytest.raises(InputError, match="also another file"):
        check_outputs("aggregate", [], tables=[tmp_path / "a.csv", None, tmp_path / "a.csv"])
    (tmp_path / "reviews.csv").touch()
    done = aggregate(log, "--reviews", tmp_path / "reviews.csv", "--out", tmp_path / "reviews.csv")
    assert "also another file" in done.output
    assert "End its name with .csv" in aggregate(log, "--out", tmp_path / "labels.doc").output
