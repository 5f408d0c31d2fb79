import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelsim.logs import limits
from labelsim.logs.delimited import find_column, numbers, read_cells
from labelsim.logs.errors import InputError

CLEAN = {"name": ["007", "NA"], "size": ["1", ""], "kind": ["a", "b"]}


@pytest.fixture
def read(tmp_path):
    def read(content, expected=()):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_cells(path, expected)

    return read


@pytest.mark.parametrize("expected", [(), ("KIND",), ("name", "size")])
@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("name,size,kind\n007,1,a\nNA,,b", [2, 3]),
        ("\ufeffname;size;kind\r\n007;1;a\r\nNA;;b\r\n", [2, 3]),
        ("name\tsize\tkind\r007\t1\ta\rNA\t\tb\r", [2, 3]),
        ("sep=|\nname|size|kind\n007|1|a\nNA||b\n", [3, 4]),
        (' name , size,kind\n007 , "1",\xa0a\nNA, ,b\n', [2, 3]),
        ("Sizes, by kind\n\nname,size,kind\n\n007,1,a\n,,\nNA,,b\n\n", [5, 7]),
        ("Sizes;;\r\n;;\r\nname;size;kind\r\n007;1;a\r\nNA;;b\r\n", [4, 5]),
        (",name,size,,kind,\n,007,1,,a,\n,NA,,,b,\n", [2, 3]),
        ("name,size,kind\n007,1,a,,\nNA,,b\n", [2, 3]),
        ("name,size,kind\n007,1,a\n\ufeffname,size,kind\nNA,,b\n", [2, 4]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content, lines, expected):
    table = read(content, expected)
    assert table.to_dict("list") == CLEAN
    assert table.index.tolist() == lines


def test_short_rows_are_padded_and_lines_counted_past_quoted_breaks(read):
    table = read('a,b,c\n"x\ny",2\n3\n')
    assert table.to_dict("index") == {
        2: {"a": "x\ny", "b": "2", "c": ""},
        4: {"a": "3", "b": "", "c": ""},
    }


def test_decimal_commas_do_not_pass_for_the_separator(read):
    assert read("a;b\n0,5;1,5\n2,5;3,5\n")["b"].tolist() == ["1,5", "3,5"]


def test_one_column_and_an_unnamed_index(read):
    assert read("file\na.png\nb;c.png\nd.png\n")["file"].tolist() == ["a.png", "b;c.png", "d.png"]
    assert read(",a\nx,1\n").columns.tolist() == ["Unnamed: 0", "a"]


def test_a_long_file_keeps_every_cell_across_blocks(read):
    rows = range(400_000)
    table = read("a,b\n" + "".join(f"task{row}, {row // 90_000}\n" for row in rows))
    assert table["a"].tolist() == [f"task{row}" for row in rows]
    assert table["b"].tolist() == [str(row // 90_000) for row in rows]
    assert table.index[-1] == 400_001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n ,\n", "is empty"),
        ("a,b\nZoë,1\n".encode("cp1252"), "CSV UTF-8"),
        (b"a,b\n" + b"x,1\n" * 9000 + b"\xeb,1\n", "CSV UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "CSV UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "CSV UTF-8"),
        ("a,b\n1,2\n1,2,3\n", "line 3: 3 cells"),
        ('a,b\n1,2\n1,"2\n3,4\n', "line 3: a quoted cell"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["TABLE_BYTES", "ROWS", "COLUMNS", "CELLS", "LINE_CHARACTERS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="past the limit of 2 "):
        read("a,b,c\n1,2,3\n4,5,6\n7,8,9\n")


@given(
    st.lists(st.lists(st.text('xy ,;\t"\n', max_size=4), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;\t"),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([["a", "b", "c"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(written.getvalue().encode())
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert read_cells(path, "abc").to_numpy().tolist() == [row for row in stripped if any(row)]


def test_find_column_forgives_case_and_spaces_and_suggests_the_nearest():
    table = pd.DataFrame(columns=["ratio", "Cell Size"])
    assert find_column(table, " cell_size ", "t.csv") == "Cell Size"
    with pytest.raises(InputError, match=r"t\.csv has no column 'raito'\. Did you mean 'ratio'"):
        find_column(table, "raito", "t.csv")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([".28", "", "-1e3"], [0.28, np.nan, -1000]),
        (["0,5", "1,234", "NA"], [0.5, 1.234, np.nan]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1.234", "NA"], [1.234, np.nan]),
        (["1\xa0234", "\N{MINUS SIGN}2"], [1234, -2]),
        (["50%", "12,5 %", "0"], [0.5, 0.125, 0]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(numbers(pd.Series(cells), "t.csv"), values)


@pytest.mark.parametrize("cells", [["1", "1,234"], ["1", "about 2"], ["5%", "7"], ["1", "inf"]])
def test_an_unclear_number_is_refused_with_its_line(cells):
    with pytest.raises(InputError, match=f"t.csv, line 9: '{cells[1]}' in column 'size'"):
        numbers(pd.Series(cells, [8, 9], name="size"), "t.csv")
