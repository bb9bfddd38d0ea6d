"""Whole jobs: their own formats, several inputs and outputs, small files and bad records."""

import gzip
import json
import struct

import polars as pl
import pytest
from formats.reading import batches, records, rows
from support import FRAMEWORK, WordCount, cli, parts, text_of, write

import howdah
from howdah.conf import keys
from howdah.errors import DataError
from howdah.formats import Csv

INLINE = {"runner": "inline"}


class Identity(howdah.Job):
    def map(self, key, value):
        yield key, value


class Numbers(howdah.InputFormat, howdah.OutputFormat):
    def records(self, stream):
        while data := stream.read(8):
            yield struct.unpack("<ii", data)

    def write(self, stream, key, value):
        stream.write(struct.pack("<ii", key, value))


class Reusing(howdah.InputFormat):
    def records(self, stream):
        fields = []
        for line in stream:
            fields[:] = line.split()
            yield (len(fields), fields) if fields else ValueError("an empty line")


def test_a_format_of_ones_own_in_and_out_with_a_codec(tmp_path):
    pairs = [(n, -n) for n in range(5000)]
    data = b"".join(struct.pack("<ii", *pair) for pair in pairs)
    job = Identity()
    job.input_format = job.output_format = Numbers()
    conf = {keys.COMPRESS: True, keys.COMPRESS_CODEC: "gzip"}
    result = job.run(write(tmp_path / "in.gz", gzip.compress(data)), tmp_path / "out", conf=conf)
    assert list(result) == pairs
    assert gzip.decompress(parts(tmp_path / "out")["part-m-00000.gz"]) == data


def test_a_reader_may_reuse_an_object_and_report_bad_records(tmp_path):
    path, job = write(tmp_path / "in", "a\n\nb c\n"), Identity()
    job.input_format = Reusing
    expected, bad = [(1, [b"a"]), (2, [b"b", b"c"])], []
    assert list(job.run(path, max_bad_records=1, **INLINE)) == rows(path, Reusing, bad=bad) == expected
    assert [str(error) for error in bad] == [f"{path}, record 2: an empty line"]
    assert [batch.place(0).record for batch in batches(path, Reusing, bad=[])] == [1, 3]


def test_a_failure_in_a_reader_shows_its_code_and_the_record(tmp_path):
    job = Identity()
    job.input_format = Numbers
    with pytest.raises(howdah.JobFailed, match=r"(?s)struct\.unpack.*Numbers was reading .*in, record 3"):
        job.run(write(tmp_path / "in", bytes(19)), **INLINE)


def test_the_record_limit_holds_for_a_format_of_ones_own(tmp_path):
    conf = {keys.MAX_RECORD_BYTES: "1K"}
    assert len(records(write(tmp_path / "in", (b"a" * 999 + b"\n") * 300), Reusing, conf=conf)) == 300
    with pytest.raises(DataError, match="--max-record-size"):
        records(write(tmp_path / "in", b"a" * 300_000), Reusing, conf=conf, bad=[])


JOIN = """
    import howdah

    class Join(howdah.Job):
        def station(self, offset, row):
            yield row["id"], (0, row["name"])

        def reading(self, offset, reading):
            yield reading["station"], (1, reading["degrees"])

        inputs = {
            "stations": howdah.Input(map=station, format=howdah.formats.Csv(delimiter=";", encoding="cp1252")),
            "readings": howdah.Input(map=reading, format="jsonl"),
        }
        sort_values = True

        def reduce(self, station, values):
            for _, degrees in values[1:]:
                yield values[0][1], degrees
"""


def test_a_join_of_two_inputs_from_the_command_line(tmp_path):
    write(tmp_path / "join.py", JOIN)
    write(tmp_path / "stations.csv", "id;name\n1;Köln\n2;Paris, Orly\n".encode("cp1252"))
    write(tmp_path / "readings.jsonl", '{"station": "2", "degrees": 9}\n{"station": "1", "degrees": 7.5}\n')
    inputs = "--input", "readings=readings.jsonl", "--input", "stations=stations.csv"
    done = cli("run", "join.py", *inputs, "--output-format", "csv", "-", cwd=tmp_path)
    assert done.stdout == 'Köln,7.5\n"Paris, Orly",9\n'
    assert "stations" in cli("run", "join.py", *inputs[:2], "-", cwd=tmp_path, status=2).stderr


class Totals(howdah.Job):
    input_format = "csv"
    output_format = Csv(columns=["name", "total"], delimiter=";")

    def map(self, offset, row):
        yield row["name"], int(row["n"])

    def reduce(self, name, numbers):
        yield name, sum(numbers)


class VectorisedTotals(Totals):
    map = None

    def map_batch(self, frame):
        return frame.select("name", pl.col("n").cast(pl.Int64))


@pytest.mark.parametrize("job", [Totals, VectorisedTotals])
def test_a_header_and_a_hundred_rows_in_many_tasks(tmp_path, job):
    path = write(tmp_path / "in", ("Title\nname,n\n" + '"a\nb",1\n' * 100).encode("gb18030"))
    settings = {"conf": {keys.SPLIT_MAX: 100}, "skip_lines": 1, "output_encoding": "utf-16"}
    result = job().run(path, tmp_path / "out", **settings, **INLINE)
    assert list(result) == [{"name": "a\nb", "total": "100"}]
    assert result.counters[FRAMEWORK]["Map input records"] == 100


def test_a_result_is_read_back_without_the_inputs_settings(tmp_path):
    path, conf = write(tmp_path / "in", "title;é é;".encode("cp1252")), {"textinputformat.record.delimiter": ";"}
    settings = {"encoding": "cp1252", "skip_lines": 1, "conf": conf, **INLINE}
    assert list(WordCount().run(path, tmp_path / "a", **settings)) == [("é", "2")]
    assert list(WordCount().run(path, tmp_path / "b", output_format="jsonl", **settings)) == [{"key": "é", "value": 2}]


def test_an_output_folder_is_the_next_input_without_its_hidden_files(tmp_path):
    WordCount().run(write(tmp_path / "in", b"\xef\xbb\xbfa\ra\r"), tmp_path / "out", **INLINE)
    write(tmp_path / "out" / ".part-r-00000.crc", b"crc\0\xff")
    assert list(Identity().run(tmp_path / "out", input_format="key-value", **INLINE)) == [("a", "2")]


class ByName(howdah.Job):
    def map(self, offset, line):
        self.write(line, offset, None)


def test_thousands_of_named_outputs(tmp_path):
    names = [f"{n % 7}/{n}" for n in range(2000)]
    result = ByName().run(write(tmp_path / "in", "\n".join(names * 2)), tmp_path / "out", **INLINE)
    assert len(list((tmp_path / "out").glob("*/*-m-00000"))) == 2000
    assert [key for key, _ in result.named("0/0")] == ["0", str(len("\n".join(names)) + 1)]


@pytest.mark.parametrize("name", ["../up", "a/../../up", "/root", "", "a//b", "part"])
def test_a_name_cannot_leave_the_output(tmp_path, name):
    path = write(tmp_path / "in", name + "\n")
    with pytest.raises(howdah.JobFailed, match="name"):
        ByName().run(path, tmp_path / "out", **INLINE)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["..\\up", "C:up", "_SUCCESS", ".hidden", "a\0b", "100%", "福建 省"])
def test_an_awkward_name_is_a_visible_file_that_can_be_read_back(tmp_path, name):
    result = ByName().run(write(tmp_path / "in", f"{name}\nplain\nplain\n"), tmp_path / "out", **INLINE)
    assert len([file for file in (tmp_path / "out").iterdir() if file.name[0] not in "._"]) == 3
    assert list(result.named(name)) == [("0", None)]


class FileOfEachLine(howdah.Job):
    def map(self, offset, line):
        yield self.task.input_file, line


def test_small_files_share_tasks_and_each_record_knows_its_file(tmp_path):
    paths = [write(tmp_path / "in" / f"{n:03}", f"header\n{n}") for n in range(300)]
    result = FileOfEachLine().run(tmp_path / "in", tmp_path / "out", skip_lines=1, workers=2)
    assert list(result) == [(str(path), str(n)) for n, path in enumerate(paths)]
    assert len(parts(tmp_path / "out")) <= 2


class Fragile(howdah.Job):
    input_format = "jsonl"

    def map(self, offset, number):
        yield "seen", number
        self.write("side", number, None)
        yield "inverse", 1 / number


@pytest.mark.parametrize("split", [4, 1000])
def test_bad_records_are_dropped_counted_and_saved(tmp_path, split):
    path = write(tmp_path / "in", b'1\n"\xff"\n{\n0\n2\n')
    settings = {"conf": {keys.SPLIT_MAX: split}, **INLINE}
    result = Fragile().run(path, tmp_path / "out", max_bad_records=3, **settings)
    assert text_of(tmp_path / "out") == "seen\t1\ninverse\t1.0\nseen\t2\ninverse\t0.5\n"
    assert [key for key, _ in result.named("side")] == ["1", "2"]
    assert result.counters[FRAMEWORK]["Map skipped records"] == 3
    files = sorted((tmp_path / "out").glob("_bad-records*"))
    saved = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert [(bad["file"], bad["line"], bad["record"]) for bad in saved] == [
        (str(path), 2, '"\\xff"'),
        (str(path), 3, "{"),
        (str(path), 4, "0"),
    ]
    assert [bad["error"][:8] for bad in saved] == ["byte 0xf", "not JSON", "ZeroDivi"]
    for limit, message in [(2, "--max-bad-records"), (0, "in:2")]:
        with pytest.raises(howdah.HowdahError, match=message):
            Fragile().run(path, tmp_path / "failed", max_bad_records=limit, **settings)
        assert not (tmp_path / "failed").exists()
