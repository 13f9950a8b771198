import csv
import json
import math
import re
import subprocess
import sys
import uuid

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from acebandits import InputError
from acebandits.files import delimited, reading, source
from acebandits.files.reading import read_table
from acebandits.files.writing import write_csv

CLEAN = "arm,visitors,rate\ncafé,1200,0.041\nB,950,0.5\n"


@pytest.fixture(params=["whole", "in blocks"])
def table(tmp_path, monkeypatch, request):
    """Every file is also read in about five blocks, as a large one would be, since size must change nothing."""

    def read(content, name="t.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(content.encode(encoding))
        if request.param == "in blocks":
            monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", len(content) // 5 + 1)
        return read_table(tmp_path / name, **options)

    return read


def assert_is_clean(table):
    assert table.labels("arm").names == ("café", "B")
    assert table.numbers("visitors", counts=True).tolist() == [1200, 950]
    assert table.numbers("rate").tolist() == [0.041, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("é", "e\u0301"),
        "Results, March\n\n" + CLEAN,
        "Exported:,3 May,by the shop\n" + CLEAN,
        "Details,,Values\n" + CLEAN,
        CLEAN + "Total,2150,0.24\n",
        CLEAN + ",2150,\n",
        CLEAN + "All variants,2150,0.24\n",
        CLEAN + "Average,1075,0.2705\n",
        CLEAN + "\nSource: our shop\n",
        CLEAN.replace("rate", "rate,note").replace("0.5", "0.5,new"),
        'visitors, arm, rate\n1200, "café", 0.041\n950, "B", 0.5\n',
        CLEAN.replace("B,", "arm,visitors,rate\nB,"),
        "arm,visitors,rate\nTotal,2150,0.24\ncafé,1200,0.041\nB,950,0.5\n",
        'Arm,Visitors,Rate\ncafé,"1,200",4.1%\nB,950,50 %\n',
        "sep=;\narm;visitors;rate\ncafé;1.200;0,041\nB;950;0,5\nSumme;2.150;\n",
        "arm;visitors;rate\ncafé;1\u202f200;4,1%\nB;950;50%\n",
        ",arm,visitors,rate\n0,café,1200.0,4.1e-2\n1,B,950.0,.5\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(table, text):
    assert_is_clean(table(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_that_spreadsheets_write(table, encoding):
    assert_is_clean(table(CLEAN, encoding=encoding))


def test_an_older_encoding_is_refused_and_not_guessed(table):
    with pytest.raises(InputError, match=r"is not UTF-8 text, near .*caf�,1200.*; save it as"):
        table(CLEAN, encoding="cp1252")


def test_other_formats(table, tmp_path):
    records = [{"arm": "café", "visitors": 1200, "rate": 0.041}, {"arm": "B", "visitors": 950, "rate": 0.5}]
    assert_is_clean(table("\n".join(map(json.dumps, records)), "t.jsonl"))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    assert_is_clean(read_table(tmp_path / "t.parquet"))


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Results"], [], [None, "arm", "mean"], [None, 7, 1.234], [None, "007", True]]:
        book.active.append(row)
    book.create_sheet("Notes")["A3"] = "Exported on Monday"
    book.save(path := tmp_path / "t.xlsx")
    table = read_table(path)
    assert table.labels("arm").names == ("7", "007")
    assert table.numbers("mean").tolist() == [1.234, 1]
    assert table.place(0) == "t.xlsx, row 4"
    book.copy_worksheet(book.active).title = "April"
    book.save(path)
    with pytest.raises(InputError, match="sheet="):
        read_table(path)
    assert len(read_table(path, sheet="April")) == 2


@pytest.mark.parametrize("value", ["#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"])
def test_a_failed_formula_is_neither_a_blank_nor_a_name(table, tmp_path, value):
    rows = [["arm", "reward", "unused"], ["a", 1, value], [value, value, 0]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place in ("C2", "A3", "B3"):
        book.active[place].data_type = "e"
    book.save(tmp_path / "t.xlsx")
    for read in (read_table(tmp_path / "t.xlsx"), table("\n".join(",".join(map(str, row)) for row in rows))):
        with pytest.raises(InputError, match=re.escape(f"row 3: reward is {value!r}")):
            read.numbers("reward", blank=True)
        with pytest.raises(InputError, match=re.escape(f"row 3: arm is {value!r}")):
            read.labels("arm")
        assert read.where("arm=a").numbers("reward").tolist() == [1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "-$2", "($3)"], [1234.5, -2, -3]),
        (["1.234,50 €", "−2 €"], [1234.5, -2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1'234.5", "２．５"], [1234.5, 2.5]),
        (["TRUE", "false", "Yes", "0"], [1, 0, 1, 0]),
    ],
)
def test_numbers(table, cells, expected):
    assert table("arm;x\n" + "".join(f"a;{cell}\n" for cell in cells)).numbers("x").tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arm;x\na;5\nb;1.234\n", r"row 3: x is '1.234'.*decimal="),
        ('arm,x\na,"1,234"\nb,5\n', r"row 2: x is '1,234'.*decimal="),
        ('arm,x,sizes\na,1.234,"1,2"\n', "decimal="),
        ("arm;x\na;0.5\nb;0.25\nc;0,5\n", r"row 4: x is '0,5'"),
        ("Title\n\narm,x\na,1\n\nb,lots\n", r"row 6: x is 'lots'"),
        ("arm,x\na,n/a\nb,1\n", r"row 2: x is 'n/a'"),
        ("arm,x\na,1\nb,1e999\n", "row 3"),
        ("arm,x\na,3%\nb,4\n", r"row 3.*% sign"),
        ("arm,x\na,$3\nb,€4\n", r"row 3.*in \$"),
        ("arm,x\na,1\nb,1,200\nc,3\n", "row 3: 3 cells"),
        ('x,arm\n1,a\n2,"b\n3,c\n', "row 3: a quotation mark is not closed"),
        ("arm,x\na,1\nb,2\nTotal,7\n", "row 4 is called 'Total'"),
        ("arm,x\na,1\nb,2\nAverage,1.9\n", "row 4 is called 'Average'"),
        ("arm,x,x\na,1,2\n", "2 columns named 'x'"),
        ("arm,y\na,1\n", "no column 'x'"),
        ("arm,x\n", "no rows"),
        ("", "is empty"),
        ("PK\x03\x04\0\0\0", "not text"),
    ],
)
def test_errors_name_the_row_and_the_cause(table, text, message):
    with pytest.raises(InputError, match=message):
        table(text).numbers("x")


def test_what_settles_a_separator(table):
    assert table("arm;x\na;1.234\n", decimal=",").numbers("x").tolist() == [1234]
    assert table("arm;x\na;1.234\n", decimal=".").numbers("x").tolist() == [1.234]
    assert table("arm;x\na;1.234\n").numbers("x", counts=True).tolist() == [1234]
    assert table("arm;x;y\na;1.234;0,5\n").numbers("x").tolist() == [1234]
    assert table('arm,x\na,"$1,234"\n').numbers("x").tolist() == [1234]
    assert table("x\n0,5\n0,25\n").numbers("x").tolist() == [0.5, 0.25]
    assert table("arm,x\na,1.234\n").numbers("x").tolist() == [1.234]
    assert table('arm,x\na,"1,000"\n').numbers("x", counts=True).tolist() == [1000]


def test_names_stay_text(table):
    names = ("007", "7", "NA", "None", "1e3", "Total eclipse", "All", "#Sale!", "#FF0000")
    assert table("arm,x\n" + "".join(f"{name},2\n" for name in names)).labels("arm").names == names


def test_subtotals_go_but_an_arm_named_all_stays(table):
    parts = table("arm,n\na,10\na,20\na Total,30\nb,5\nb,6\nb Total,11\nGrand Total,41\n")
    assert (parts.numbers("n").tolist(), parts.left_out) == (
        [10, 20, 5, 6],
        tuple(f"t.csv, row {n}" for n in (4, 7, 8)),
    )
    assert len(table("arm,reward\nb,0\nb,1\nall,1\nb,1\nall,0\n")) == 5


def test_a_long_file_loses_its_totals_and_keeps_an_arm_named_all(table):
    days = table("day,arm,n\n" + "".join(f"{day},a,2\n{day},b,3\n{day},Total,5\n" for day in range(300)))
    assert (days.labels("arm").names, days.numbers("n").sum()) == (("a", "b"), 1500)
    log = table("arm,x\n" + "all,1\nb,0\n" * 3000 + "Overall,3000\n\nSource: our shop\n")
    assert (len(log), log.left_out) == (6000, ("t.csv, row 6002", "t.csv, row 6004"))


def test_a_short_row_far_down_keeps_its_place(table):
    log = table("arm,note,x\n" + f"a,{'z' * 500},1\n" * 2500 + "b\nc,,2\n")
    np.testing.assert_array_equal(log.numbers("x", blank=True), [1] * 2500 + [math.nan, 2])
    assert log.labels("arm").codes.tolist() == [0] * 2500 + [1, 2]


def test_ids_that_repeat(table):
    assert table("arm,x\n7,1\n007,1\n,1\n,1\n 7,1\n").first_rows("arm").tolist() == [0, 1, 2, 3, 0]


def test_json_lines_keep_dates_as_text_and_may_mix_types(table):
    for last in ("1", '"1"', "true"):
        log = table(f'{{"arm": "2026-03-01", "x": 0}}\n{{"arm": "2026-03-02", "x": {last}}}\n', "t.jsonl")
        assert (log.labels("arm").names, log.numbers("x").tolist()) == (("2026-03-01", "2026-03-02"), [0, 1])


def test_where(table):
    rows = table("Test ID,live,x\n007,TRUE,1\n7,TRUE,2\n8,FALSE,3\n9,TRUE,oops\n")
    assert rows.where(["test_id=7"]).numbers("x").tolist() == [2]
    assert rows.where(["test_id=007", "test_id=8", "live=true"]).numbers("x").tolist() == [1]
    assert rows.where({"live": False}).numbers("x").tolist() == [3]
    for filters, message in [
        ("live", "column=value"),
        ("live=maybe", "no row"),
        ("lives=1", "did you mean"),
        ({"live": []}, "at least one"),
    ]:
        with pytest.raises(InputError, match=message):
            rows.where(filters)


@pytest.mark.parametrize(
    ("separator", "mark", "encoding"), [(",", ".", "utf-8-sig"), (";", ",", "utf-8"), ("\t", ".", "utf-16")]
)
def test_what_the_first_rows_do_not_show(table, separator, mark, encoding):
    rewards = ["1"] * 999 + ["0.5", "", "TRUE"]
    lines = ["Log", "", "arm,reward,p", *(f"00{at % 3},{x},0.125" for at, x in enumerate(rewards))]
    text = "\n".join([*lines, "", "Total,1000.5,", ""]).replace(",", separator).replace(".", mark)
    large = table(text, encoding=encoding)
    assert large.labels("arm").names == ("000", "001", "002")
    np.testing.assert_array_equal(large.numbers("reward", blank=True), [1] * 999 + [0.5, math.nan, 1])
    assert large.where("arm=001").numbers("p").tolist() == [0.125] * 334
    with pytest.raises(InputError, match="row 1004: reward is empty"):
        large.numbers("reward")


def test_json_numbers_keep_every_digit_and_rows_keep_their_numbers(table):
    names = [str(2**64 + step) for step in (0, 1)]
    lines = ['{"arm": "007", "x": 1}', *(f'{{"arm": {name}, "x": 1.234}}' for name in names), "", '{"arm": 7, "y": 1}']
    log = table("\n".join(lines), "t.jsonl")
    assert (log.labels("arm").names, log.columns) == (("007", *names, "7"), ("arm", "x", "y"))
    with pytest.raises(InputError, match=r"row 2: x is '1.234'; give a count"):
        log.numbers("x", blank=True, counts=True)
    with pytest.raises(InputError, match="row 5: x is empty"):
        log.numbers("x")


@pytest.mark.parametrize("line", ["null", "[1]", "{", '{"x": 1} {"x": 2}'])
def test_a_line_that_is_not_one_json_object(table, line):
    for lines, row in (([line], 1), (['{"x": 1}'] * 6 + [line], 7)):
        with pytest.raises(InputError, match=f"row {row}: not a JSON object"):
            table("\n".join(lines), "t.jsonl")


def test_names_of_every_parquet_type(tmp_path):
    key = uuid.UUID(int=2**127 + 1)
    columns = {
        "a": pa.array([b"a"]),
        str(key): pa.array([key.bytes], pa.uuid()),
        key.hex: pa.array([key.bytes], pa.binary(16)),
        "b": pa.array(["b"], pa.large_string()),
        "c": pa.array(["c"]).dictionary_encode(),
        "[1]": pa.array([[1]]),
    }
    pq.write_table(pa.table(list(columns.values()), list("uvwxyz")), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert [table.labels(column).names[0] for column in table.columns] == list(columns)


def test_a_long_cell_and_a_late_space_before_a_quotation_mark(table):
    log = table("x,arm,note\n" + "1,b,\n" * 500 + f'0, "b","{"z" * 140_000}"\n')
    assert (log.labels("arm").names, len(log)) == (("b",), 501)


def test_reading_does_not_wait_for_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("Title\n" + CLEAN + "C,,\nTotal,2150,\n", encoding="utf-8")
    program = """
import sys
from acebandits.files.reading import read_table
table = read_table(sys.argv[1])
table.where("arm=B").numbers("rate"), table.numbers("visitors", blank=True), table.first_rows("arm")
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "t.csv"], check=False).returncode == 0


CELLS = ["a", "b", "1", "0.5", "", " ", ' "b"', '"1,200"', '"two\nlines"', '"say ""so"""', '5"', '"open', "Total", "x"]
VALUES = ["a", "7", 7, 7.0, 0.5, 2**64, True, None, "2026-03-01", "", [1], {"a": 1}]
CSV = st.lists(st.lists(st.sampled_from(CELLS), max_size=3).map(",".join), max_size=8).map(
    lambda rows: ["arm,x", *rows]
)
JSON = st.lists(st.dictionaries(st.sampled_from(["arm", "x"]), st.sampled_from(VALUES)).map(json.dumps), max_size=8)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.tuples(st.just("t.csv"), CSV) | st.tuples(st.just("t.jsonl"), JSON), st.integers(1, 40))
@example(("t.jsonl", ['{"arm": "a", "x": "2026-03-01"}', '{"x": "a"}']), 1)
def test_the_size_of_a_block_changes_neither_result_nor_error(tmp_path_factory, file, size):
    """A gigabyte is read in many blocks and a kilobyte in one. Nothing else depends on size."""
    (path := tmp_path_factory.getbasetemp() / file[0]).write_text("\n".join(file[1]))

    def outcomes():
        try:
            table = read_table(path)
            names, codes = table.labels("arm", blank=True)
            yield names, codes.tolist(), repr(table.first_rows("arm")), table.left_out, table.place(-1)
            yield repr(table.numbers("x", blank=True))
        except InputError as error:
            yield str(error)

    whole = list(outcomes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", size)
        assert list(outcomes()) == whole


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl"])
def test_a_file_that_is_not_what_its_name_says(table, name):
    with pytest.raises(InputError, match=name):
        table(CLEAN, name)


def test_a_file_one_byte_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 10**6)
    (tmp_path / "t.csv").write_bytes(bytes(10**6 + 1))
    with pytest.raises(InputError, match="is 2 MB and the limit is 1 MB"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_too_long_a_line_and_too_many_rows_are_refused(table, monkeypatch, name):
    monkeypatch.setattr(source, "MAX_FILE_ROWS", 1000)
    with pytest.raises(InputError, match="may have 1,000 rows"):
        table('{"x": 1}\n' * 1002, name)
    monkeypatch.setattr(delimited, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(InputError, match="a line of over 1,000 characters"):
        table("x" * 3_000_000, name)


@given(st.lists(st.text("=+-@'\",;\n\t é1a", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(path, ["arm", "=x"], [(name, -0.1) for name in names])
    table = read_table(path)
    assert table.labels("arm").names == tuple(names)
    assert table.numbers("=x").tolist() == [-0.1] * len(names)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].startswith(("=", "+", "-", "@")) for row in csv.reader(file))
