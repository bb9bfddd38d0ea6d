import json
import math

import polars as pl
import pytest
from formats.reading import batches, line_numbers, rows, values, written
from support import write

from howdah.errors import DataError
from howdah.formats import JsonLines

VALUES = [
    {"a": [1, 1.0, None]},
    2**200,
    -(2**63) - 1,
    math.inf,
    "福建\u2028\n",
    "\ud800",
    None,
    -0.0,
    0.1,
    math.nan,
    True,
]


def test_values_are_exact_in_both_directions(tmp_path):
    data = written([(None, value) for value in VALUES], "jsonl")
    assert "福建".encode() in data
    assert repr([json.loads(line) for line in data.splitlines()]) == repr(VALUES)
    for size in (1, 9, None):
        assert repr(values(write(tmp_path / "in", data), "jsonl", size)) == repr(VALUES)


def test_a_key_is_written_beside_its_value():
    assert written([(("a", 1), {2, 1}), ("b", None)], "jsonl") == b'{"key": ["a", 1], "value": [1, 2]}\n"b"\n'


def test_blank_lines_marks_and_line_ends(tmp_path):
    path = write(tmp_path / "in", b"\xef\xbb\xbf1\r\n\r\n  \n\xef\xbb\xbf2\r3")
    assert values(path, "jsonl", 2) == [1, 2, 3]
    assert line_numbers(path, "jsonl", 2) == [1, 4, 5]


@pytest.mark.parametrize("line", [b"{", b"1 2", b"[" * 100_000, b"1" * 5000, b'"\xff"', b'"\xed\xa0\x80"'], ids=len)
def test_a_bad_line_is_named_and_can_be_skipped(tmp_path, line):
    path, bad = write(tmp_path / "in", b"1\n" + line + b"\n3\n"), []
    with pytest.raises(DataError, match="in:2: "):
        values(path, "jsonl")
    assert (values(path, "jsonl", bad=bad), len(bad)) == ([1, 3], 1)


def test_frames_hold_every_field_exactly(tmp_path):
    first = {"n": 2**70, "x": 1, "in": {"a": 1}, "list": [], "empty": {}}
    second = {"n": 1, "x": 0.5, "in": {"b": [{"c": 2**53 + 1}]}, "list": [1, 2.5], "late": "z"}
    path = write(tmp_path / "in", f"{json.dumps(first)}\n{json.dumps(second)}\n")
    assert rows(path, "jsonl", named=True) == [
        {**first, "in": {"a": 1, "b": None}, "late": None},
        {**second, "in": {"a": None, **second["in"]}, "empty": None},
    ]


def test_a_schema_gives_every_frame_the_same_columns(tmp_path):
    path, schema = (
        write(tmp_path / "in", '{"x": 1, "other": 1}\n{"y": "a", "other": "a"}\n'),
        {"x": pl.Float64, "y": pl.String},
    )
    assert [batch.frame.schema for batch in batches(path, JsonLines(schema=schema), 5, frames=True)] == [schema] * 2
    with pytest.raises(DataError, match="fractions"):
        rows(write(path, '{"x": 1.5}\n'), JsonLines(schema={"x": pl.Int64}))


@pytest.mark.parametrize("pair", [(1, "1"), (True, 1), (2**53 + 1, 0.5), (2**200, 1), ([1], ["a"])])
def test_a_column_that_would_change_a_value_is_refused(tmp_path, pair):
    path = write(tmp_path / "in", "".join(json.dumps({"x": value}) + "\n" for value in pair))
    with pytest.raises(DataError, match=r"in:1 .*'x' cannot be one Polars column"):
        rows(path, "jsonl")
