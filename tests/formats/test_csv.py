import csv
import io
import random
from dataclasses import dataclass
from datetime import date

import pytest
from formats.reading import line_numbers, opened, records, rows, values, written
from support import write

from howdah.conf import keys
from howdah.errors import DataError, JobError, UsageError
from howdah.formats import Csv, Tsv

PIECES = ["a", "é", ",", '"', "\n", "\r", "\r\n", " ", '",', '"\n', ";"]


def random_table(chance, height, pieces=PIECES):
    return [["".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(3)] for _ in range(height)]


def saved(table, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(table)
    return text.getvalue().encode()


@pytest.mark.parametrize("header", [True, False])
def test_every_row_is_read_once_at_every_split_size(tmp_path, header):
    chance = random.Random(header)
    for _ in range(50):
        names = chance.choice([["x", "y", "z"], ["x\n1", 'y"', "z"]])
        table = [names, *filter(any, random_table(chance, chance.randrange(7)))]
        title = chance.choice([b"", b'a "title\n'])
        path = write(tmp_path / "in", title + saved(table, quoting=chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])))
        format = Csv(header=header, skip_lines=title.count(b"\n"))
        whole = records(path, format)
        assert [row for _, row in whole] == (
            [dict(zip(names, row, strict=True)) for row in table[1:]] if header else table
        )
        for size in (1, 3, 10):
            assert records(path, format, size) == whole, (path.read_bytes(), size)
        assert rows(path, format, 17) == list(map(tuple, table[header:]))


def test_damaged_files_have_one_outcome_at_every_split_size(tmp_path):
    chance, failures = random.Random(3), 0

    def outcome(size):
        bad = []
        try:
            return records(path, Csv(), size, bad=bad, conf={keys.MAX_RECORD_BYTES: 20}), [error.place for error in bad]
        except DataError:
            return None

    for _ in range(250):
        path = write(
            tmp_path / "in", ("x,y\n" + "".join(chance.choices('aa,,"\n\n\r', k=chance.randrange(40)))).encode()
        )
        whole = outcome(None)
        failures += whole is None
        assert [outcome(1), outcome(4), outcome(13)] == [whole] * 3, path.read_bytes()
    assert 20 < failures < 230


@pytest.mark.parametrize("pieces", [["a", "é", "x^"], ["a", ",", '"', " "], PIECES])
def test_large_files_as_records_and_as_frames(tmp_path, pieces):
    table = list(filter(any, random_table(random.Random(4), 12_000, pieces)))
    path = write(tmp_path / "in", saved([["x", "y", "z"], *table]))
    for size in (40_000, None):
        assert [list(row.values()) for row in values(path, "csv", size)] == table
        assert rows(path, "csv", size) == list(map(tuple, table))


@pytest.mark.parametrize("row", [b"x^,\r\n", b'"a,""b""",""\n'])
def test_regular_rows_become_frames_without_python_objects(tmp_path, monkeypatch, row):
    path = write(tmp_path / "in", b"x,y\n" + row * 9000)
    expected = [tuple(row.values()) for row in values(path, "csv")]
    monkeypatch.delattr("howdah.formats.csv.table.Table._quick_batch")
    assert rows(path, "csv") == expected


def test_a_sample_looks_through_a_file_without_quotes_only_once(tmp_path, monkeypatch):
    file, context = opened(write(tmp_path / "in", b"x,y\n" + b"1,2\n" * 1_000_000))
    sizes = []

    class Watched(io.BufferedReader):
        def read(self, size):
            sizes.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(context.storage.filesystem(file.uri), "open", lambda uri: Watched(io.FileIO(uri.local_path)))
    format = Csv()
    for split in format.sample([file], 20, 16, context):
        assert next(format.read(split, context)).values[0] == {"x": "1", "y": "2"}
    assert file.size / 2 < sum(sizes) < 3 * file.size


def test_frames_refuse_what_records_refuse(tmp_path):
    path = write(tmp_path / "in", b"x,y\n" + b"1,2\n" * 9000 + b"3\n4,5\n")
    for read in (values, rows):
        with pytest.raises(DataError, match="in:9002: the row has 1 cell,"):
            read(path, "csv")


def test_a_cell_far_longer_than_a_read(tmp_path):
    cell = "line,\r\n" * 40_000
    path = write(tmp_path / "in", saved([["x", "y"], [cell, "1"], ["2", "3"]]))
    assert values(path, "csv", 100_000) == [{"x": cell, "y": "1"}, {"x": "2", "y": "3"}]
    assert line_numbers(path, "csv") == [2, 40_003]
    with pytest.raises(DataError, match=r"in:2: .*--max-record-size"):
        values(path, "csv", conf={keys.MAX_RECORD_BYTES: "100K"}, bad=[])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (b"\xef\xbb\xbfname,n\r\na,1\r\n", {}),
        (b'\xef\xbb\xbf"name","n"\ra,1', {}),
        (b"\n,\n name , n\n\na,1\n,\n \n,,\n", {}),
        (b"sep=;\r\nname;n\r\na;1\r\n", {}),
        (b"name:n\na:1\n", {"delimiter": ":"}),
        (b';\n"name";"n"\n"a";1\n', {}),
        (b"name\tn\na\t1\n", {}),
        (b'name, n\na, "1"\n', {}),
        (b"name\tn\na\t1\n", {"delimiter": "tab"}),
        (b"Sales,\n\nname,n\na,1\n", {"skip_lines": 1}),
        (b"a,1\n", {"columns": ["name", "n"]}),
        (b"x,x\na,1\n", {"columns": ["name", "n"], "header": True}),
        ("name,n\r\na,1\r\n".encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_files_as_people_save_them(tmp_path, data, options):
    path = write(tmp_path / "in", data)
    for size in (1, 5, None):
        assert values(path, Csv(**options), size) == [{"name": "a", "n": "1"}]
        assert rows(path, Csv(**options), size, named=True) == [{"name": "a", "n": "1"}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"name;n|m\na;1|2\n", "in:1: .*--delimiter ';'"),
        (b"name;n, kg\na;1,5\n", "in:1: .*--delimiter ';'"),
        (b"Sales\nname,n\n", "in:2: .*--skip-lines"),
        (b"Sales,,\nname,n,m\n", "in:1: .*--skip-lines"),
        (b"x,x\n1,2\n", "in:1: .*'x' twice"),
        (b"x,y\n1,2\n1,2,3\n", "in:3: the row has 3 cells"),
        (b'x,y\n1,2\n"3,4\n5,6\n', "in:3: a quote opens"),
        (b'x,y\n"1\n\xff",2\n', "in:2: byte 0xff .*--encoding"),
    ],
)
def test_an_ambiguous_or_damaged_file_is_refused_with_the_cure(tmp_path, data, message):
    with pytest.raises(DataError, match=message):
        values(write(tmp_path / "in", data), "csv")


def test_only_a_header_can_show_another_delimiter(tmp_path):
    path = write(tmp_path / "in", b"a;b\n1;2\n")
    assert values(path, Csv(delimiter=",")) == [{"a;b": "1;2"}]
    for format in (Csv(header=False), Tsv()):
        with pytest.raises(DataError, match="--delimiter ';'"):
            values(path, format)


def test_options(tmp_path):
    assert values(write(tmp_path / "in", b'"a\tb\n1\n'), Tsv(header=False, quote=None)) == [['"a', "b"], ["1"]]
    assert values(write(tmp_path / "in", b",x,\n1,2,\n"), "csv") == [{"column_1": "1", "x": "2", "column_3": ""}]
    path = write(tmp_path / "in", "ポ|表\n".encode("shift_jis"))
    conf = {keys.ENCODING: "shift_jis", keys.DELIMITER: "|", "howdah.input.csv.header": False}
    assert values(path, "csv", 1, conf=conf) == [["ポ", "表"]]
    for options in ({"delimiter": "::"}, {"quote": "ab"}, {"columns": ["a", "a"]}):
        with pytest.raises(UsageError):
            Csv(**options)


def test_what_is_written_is_read_back_by_howdah_and_by_python(tmp_path):
    table = [*random_table(random.Random(5), 400, [*PIECES, "=1", "\t"]), ["", "", ""]]
    pairs = [(row[0], tuple(row[1:])) for row in table]
    data = written(pairs, "csv")
    assert list(csv.reader(io.StringIO(data.decode(), newline=""))) == table
    assert values(write(tmp_path / "out", data), Csv(header=False, delimiter=","), 500) == table
    assert written([(None, row) for row in table], "csv") == data


def test_the_bytes_do_not_depend_on_how_pairs_are_grouped():
    pairs = [
        ("a", (1.5, None)),
        ("", (None, True)),
        (None, (None, None)),
        ("b", (2**70, date(2020, 1, 2))),
        ("c", (1, [2, 3])),
    ]
    for each in (1, 2, 5):
        assert (
            written(pairs, "csv", each) == b'a,1.5,\n"",,True\n"",\nb,1180591620717411303424,2020-01-02\nc,1,"[2, 3]"\n'
        )


@dataclass
class Point:
    x: int
    y: int


def test_named_fields_give_a_header():
    assert written([(None, {"x": 1, "y": 2}), (None, {"y": 3})], "tsv") == b"x\ty\n1\t2\n\t3\n"
    assert written([("a", Point(1, 2))], "csv") == b"key,x,y\na,1,2\n"
    assert written([("a", 1)], Csv(columns=["word", "n"])) == b"word,n\na,1\n"
    assert written([], Csv(columns=["word", "n"])) == b"word,n\n"
    assert written([(None, {"x": 1})], Csv(header=False)) == b"1\n"


@pytest.mark.parametrize(
    ("pairs", "format"),
    [
        ([(None, {"x": 1}), (None, {"y": 1})], Csv()),
        ([("a", {"key": 1})], Csv()),
        ([("a", 1)], Csv(header=True)),
        ([("a", 1)], Csv(columns=["only"])),
        ([("a\tb", 1)], Tsv(quote=None)),
        ([("a", b"\xff")], Csv()),
    ],
)
def test_a_row_that_would_lose_data_is_an_error(pairs, format):
    with pytest.raises(JobError):
        written(pairs, format)


def test_formulas_are_escaped_on_request():
    pairs = [("=1+1", ("-2.5", "@a", -3, "-a"))]
    assert written(pairs, Csv(escape_formulas=True)) == b"'=1+1,-2.5,'@a,-3,'-a\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("wrong", [["a,b", "a,b,c,"], ["a,b,c,", "a,b"], ["", "a,b,c,,,"], ["a,b,c,"]])
def test_frames_refuse_rows_whose_wrong_widths_cancel_out(tmp_path, wrong, ending):
    lines = ["x,y,z", *["1,,3"] * 20_000, *wrong]
    bad = []
    found = rows(write(tmp_path / "in.csv", ending.join(lines).encode()), Csv(), bad=bad)
    assert (found, [error.record for error in bad]) == ([("1", "", "3")] * 20_000, list(filter(None, wrong)))


@pytest.mark.parametrize("read", [values, rows])
def test_a_large_file_without_a_header_can_skip_a_bad_first_row(tmp_path, read):
    bad = []
    found = read(write(tmp_path / "in", b"1,2,3\n" + b"4,5\n" * 30_000), Csv(columns=["x", "y"]), bad=bad)
    assert (len(found), [error.place.line for error in bad]) == (30_000, [1])


def test_a_column_may_have_a_name_that_polars_would_take_for_a_pattern(tmp_path):
    path = write(tmp_path / "in", b"^price in $,*\n" + b",2\n" * 9000)
    assert rows(path, "csv", named=True) == [{"^price in $": "", "*": "2"}] * 9000
