import codecs
import gzip
import random
import tracemalloc

import pytest
from formats.reading import batches, line_numbers, opened, records, rows, values
from support import ROOT, WordCount, write

import howdah
from howdah import formats
from howdah.conf import keys
from howdah.errors import DataError, UsageError
from howdah.formats import KeyValueText, NLines, Text, WholeFiles

SAMPLES = ROOT.parent / "shared" / "samples"
TEXT_FORMATS = ["text", "raw-text", "key-value", "csv", "tsv", "jsonl", "nlines", "whole-files"]


def expected_lines(data, delimiter=None):
    if delimiter:
        pieces = [piece + delimiter for piece in data.split(delimiter)]
        pieces[-1:] = filter(None, [pieces[-1].removesuffix(delimiter)])
    else:
        pieces = data.splitlines(keepends=True)
    found, offset = [], 0
    for piece in pieces:
        found.append((offset, (piece.removesuffix(delimiter) if delimiter else piece.rstrip(b"\r\n")).decode()))
        offset += len(piece)
    return found


@pytest.mark.parametrize("delimiter", [None, "|", "\r\n", "ab|", "\n\n", "aba", "é"])
def test_every_line_is_read_once_at_every_split_size(tmp_path, delimiter):
    chance = random.Random(str(delimiter))
    for _ in range(25):
        data = "".join(chance.choices(["a", "b", "|", "é", "\n", "\r", delimiter or "\r\n"], k=chance.randrange(30)))
        path, skipped = write(tmp_path / "in", data.encode()), chance.choice([0, 0, 1, 3])
        format = Text(delimiter=delimiter, skip_lines=skipped)
        expected = expected_lines(data.encode(), delimiter and delimiter.encode())[skipped:]
        for size in (1, 2, 3, 5, 11, None):
            assert records(path, format, size) == expected, (data, size)
        assert rows(path, format, 7) == expected


@pytest.mark.parametrize("delimiter", [None, "\r\n", "\n\n"])
def test_endings_at_the_edges_of_reads(tmp_path, delimiter):
    chance = random.Random(2)
    data = "".join(chance.choices(["\r", "\n", "\r\n", "a", "b" * 9000], [900, 900, 900, 900, 1], k=60_000)).encode()
    expected = expected_lines(data, delimiter and delimiter.encode())
    for size in (4096, 70_001, None):
        assert records(write(tmp_path / "in", data), Text(delimiter=delimiter), size) == expected
    assert records(write(tmp_path / "in.gz", gzip.compress(data)), Text(delimiter=delimiter)) == expected


@pytest.mark.parametrize("frames", [False, True])
def test_places_have_the_line_at_any_split_size(tmp_path, frames):
    path = write(tmp_path / "in", b"title\na\r\nb\r\rc\n")
    for size in range(1, 15):
        assert line_numbers(path, Text(skip_lines=1), size, frames=frames) == [2, 3, 4, 5]


def test_a_byte_order_mark_is_not_part_of_the_first_line(tmp_path):
    assert records(write(tmp_path / "in", b"\xef\xbb\xbfa\na\n"), size=2) == [(0, "a"), (5, "a")]
    assert records(write(tmp_path / "in", b"\xef\xbb\xbf")) == []


def test_hadoops_keys_for_the_delimiter_and_the_separator(tmp_path):
    conf = {"textinputformat.record.delimiter": ";", "key.value.separator.in.input.line": "="}
    path = write(tmp_path / "in", b"a=1=2;b;=c\n")
    expected = [("a", "1=2"), ("b", ""), ("", "c\n")]
    assert records(path, "key-value", 3, conf=conf) == rows(path, "key-value", conf=conf) == expected


def test_raw_lines_are_never_decoded(tmp_path):
    path = write(tmp_path / "in", b"\xff\xfe\t1\r\n\x00\n")
    assert records(path, "raw-text", 2) == rows(path, "raw-text") == [(0, b"\xff\xfe\t1"), (6, b"\x00")]
    assert records(path, KeyValueText(raw=True)) == [(b"\xff\xfe", b"1"), (b"\x00", b"")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "中国 联通 𠀀"),
        ("shift_jis", "表示 ポ ソ"),
        ("cp1252", "café €"),
        ("utf-16", "上 ਊ 不 𠀀"),
        ("utf-16-be", "上 ਊ 不"),
        ("utf-32", "上"),
        ("iso2022_jp", "表示"),
        ("cp037", "mainframe"),
        ("utf-8-sig", "é"),
    ],
)
def test_encodings_at_every_split_size(tmp_path, encoding, text):
    path = write(tmp_path / "in", f"{text}\r\n{text}|\n\n{text}".encode(encoding))
    for size in (1, 2, 3, 7, None):
        assert values(path, size=size, conf={keys.ENCODING: encoding}) == [text, text + "|", "", text]
    assert values(path, Text(encoding=encoding, delimiter="|"), 3) == [f"{text}\r\n{text}", f"\n\n{text}"]
    assert values(path, WholeFiles(encoding=encoding)) == [f"{text}\r\n{text}|\n\n{text}"]


@pytest.mark.parametrize(
    ("data", "encoding", "byte"),
    [
        ("a\n中国 联通\nb\n".encode("gbk"), "utf-8", "0xd6"),
        (b"a\n\x81\nb\n", "cp1252", "0x81"),
        (b"a\n\x81\nb\n", "shift_jis", "0x81"),
        (b"a\n\x81\x30\nb\n", "gb18030", "0x81"),
        ("a\n\udc01\nb\n".encode("utf-16", "surrogatepass"), "utf-16", "0x01"),
    ],
)
def test_undecodable_bytes_give_the_line_and_the_option(tmp_path, data, encoding, byte):
    path, format = write(tmp_path / "in", data), Text(encoding=encoding)
    for size in (1, None):
        with pytest.raises(DataError, match=f"in:2: byte {byte} is not .*--encoding"):
            values(path, format, size)
        bad = []
        assert values(path, format, size, bad=bad) == ["a", "b"]
        assert [error.place.line for error in bad] == [2]
    with pytest.raises(DataError, match="in:2: byte"):
        values(path, WholeFiles(encoding=encoding))


@pytest.mark.parametrize("text", ["one two", "a,b\r\n1,2\r\n", "привет\nмир\n", "中文\n文字\n"])
@pytest.mark.parametrize("stored", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_utf_16_is_never_misread_even_when_bad_records_are_skipped(tmp_path, text, stored, encoding):
    with pytest.raises(DataError, match="--encoding utf-16"):
        values(write(tmp_path / "in", text.encode(stored)), Text(encoding=encoding), bad=[])


def test_a_few_zero_bytes_are_text(tmp_path):
    assert values(write(tmp_path / "in", b"one\0two\nthree\n" + b"\0" * 99 + b"\nfour\n"))[::3] == ["one\0two", "four"]
    assert values(write(tmp_path / "in", b"a\0b\0"), Text(delimiter="\0")) == ["a", "b"]


def test_mistaken_encodings(tmp_path):
    path = write(tmp_path / "in", codecs.BOM_UTF8 + b"a\n")
    with pytest.raises(DataError, match="mark of UTF-8"):
        values(path, Text(encoding="cp1252"))
    for name in ("utf-9", "base64"):
        with pytest.raises(UsageError, match="--encoding"):
            WordCount().run(path, encoding=name)
    for format in (Text, WholeFiles):
        with pytest.raises(DataError, match="utf-16-le"):
            values(write(path, "abc\n".encode("utf-16-be")), format(encoding="utf-16"))


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_a_huge_record_is_refused_in_bounded_memory_and_cannot_be_skipped(tmp_path, format):
    path = write(tmp_path / "in.gz", gzip.compress(b"1" * 2**20) * 4000)
    values(write(tmp_path / "small", b"1\n"), format)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=r"in\.gz.* longer than 1 MiB.*--max-record-size"):
            values(path, format, conf={keys.MAX_RECORD_BYTES: "1M"}, bad=[])
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


def test_the_limit_is_exact_at_every_split_size(tmp_path):
    path = write(tmp_path / "in", b"a\n" + b"x" * 10 + b"\r\nb\n")
    for size in (1, 4, None):
        assert len(values(path, size=size, conf={keys.MAX_RECORD_BYTES: 10})) == 3
        with pytest.raises(DataError, match="line at byte 2"):
            values(path, size=size, conf={keys.MAX_RECORD_BYTES: 9})


@pytest.mark.parametrize(
    ("head", "advice"),
    [
        (b"SEQ\x06", "--input-format sequencefile"),
        (b"PAR1\x15", "--input-format parquet"),
        (b"PK\x03\x04", "save it as CSV"),
        (gzip.compress(b"a"), r"Add \.gz"),
    ],
)
def test_a_binary_file_is_refused_by_name(tmp_path, head, advice):
    for format in ("text", "csv", "jsonl"):
        with pytest.raises(DataError, match=advice):
            values(write(tmp_path / "in", head + b"a\nb\n"), format, bad=[])


def test_text_may_start_as_a_binary_format_does(tmp_path):
    for line in ("SEQ", "SEQ\tNAME", "PAR1 gene"):
        assert values(write(tmp_path / "in", f"{line}\n")) == [line]


@pytest.mark.parametrize("format", ["records", "sequencefile", "parquet"])
def test_the_default_format_and_a_preview_recognise_binary_files(tmp_path, format):
    WordCount().run(write(tmp_path / "in", "b a b\n"), tmp_path / "out", runner="inline", output_format=format)
    (part,) = (tmp_path / "out").glob("part-*")
    assert len(records(part, format)) == 2
    assert records(part, None, 16) == records(part, format)
    assert rows(part, None) == rows(part, format)
    first, second = formats.preview(*opened(part))
    assert ("1" in first, "2" in second, "b" in second) == (True, True, True)


def test_a_preview_shows_what_does_not_decode_and_finds_gzip_without_a_suffix(tmp_path):
    for name in ("in", "in.gz"):
        path = write(tmp_path / name, gzip.compress(b"\xef\xbb\xbfa\r\n\xff\n\nb"))
        assert list(formats.preview(*opened(path))) == ["a", "\\xff", "", "b"]


def test_a_small_file_is_opened_and_counted_once(tmp_path, monkeypatch):
    file, context = opened(write(tmp_path / "in", b"x" * 27 + b"\n"))
    filesystem, opens = context.storage.filesystem(file.uri), []
    monkeypatch.setattr(filesystem, "open", lambda uri, real=filesystem.open: opens.append(uri) or real(uri))
    assert len(list(formats.input_format(None).read(formats.Split.whole(file), context))) == 1
    assert (len(opens), context.storage.counters["File Input Format Counters"]["Bytes Read"]) == (1, 28)


class LinesOfEachTask(howdah.Job):
    input_format = NLines(2, skip_lines=1)

    def map_setup(self):
        self.lines = []

    def map(self, offset, line):
        self.lines.append(line)

    def map_cleanup(self):
        yield None, self.lines


def test_n_lines_for_each_task(tmp_path):
    paths = [write(tmp_path / "a", b"title\n1\r\n2\r3\n4\n5"), write(tmp_path / "b", b"")]
    result = LinesOfEachTask().run(paths, runner="inline")
    assert [lines for _, lines in result] == [["1", "2"], ["3", "4"], ["5"]]
    with pytest.raises(UsageError, match="cannot be divided"):
        LinesOfEachTask().run(write(tmp_path / "c.gz", gzip.compress(b"a\n")))


def test_whole_files(tmp_path):
    path = write(tmp_path / "a.gz", gzip.compress(b"a\r\nb\n"))
    assert records(path, "whole-files", 1) == [(str(path), "a\r\nb\n")]
    assert values(write(tmp_path / "empty", b""), "whole-files") == [""]
    assert values(write(tmp_path / "zip", b"PK\x03\x04\xff"), WholeFiles(raw=True)) == [b"PK\x03\x04\xff"]


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_damaged_input_gives_records_or_a_clear_error(tmp_path, format):
    chance, outcomes = random.Random(format), set()
    for _ in range(120):
        data = bytearray(b'{"a": [1, "x"]}\n' * 4 if format == "jsonl" else b'a,b\n"1\n2",3\r\n4\t,"5"""\n')
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = chance.choice([chance.randbytes(2), b'"', b"\r", b",", b""])
        path, conf = write(tmp_path / "in", bytes(data)), {keys.ENCODING: chance.choice(["utf-8", "gbk", "utf-16-le"])}
        try:
            list(batches(path, format, chance.choice([5, None]), conf=conf, frames=chance.random() < 0.3))
            outcomes.add("read")
        except DataError as error:
            outcomes.add("refused" if str(path) in str(error) else str(error))
    assert outcomes == ({"read"} if format == "raw-text" else {"read", "refused"})


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not here")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("hadoop/concat.gz", 6),
        ("hadoop/concat.bz2", 6),
        ("hadoop/blockEndingInCR.txt.bz2", 41_052),
        ("hadoop/recordSpanningMultipleSplits.txt", 4),
        ("hadoop/recordSpanningMultipleSplits.txt.bz2", 4),
        ("hadoop/testBOM.txt", 2),
        ("snappy/alice29.txt", 3609),
        ("snappy/alice29.txt.snappy", 3609),
    ],
)
def test_other_projects_files(name, count):
    whole = records(SAMPLES / name)
    assert len(whole) == count
    assert not whole[0][1].startswith("\ufeff")
    for size in (1, 2, 3, 10, 63) if count < 10 else (997, 65_536):
        assert records(SAMPLES / name, size=size) == whole
    if name.startswith("snappy"):
        assert whole == expected_lines((SAMPLES / "snappy/alice29.txt").read_bytes())


@pytest.mark.parametrize("data", ["é\n\nab\nc", "a\nb\n", "\ufeffa\nb\n", "a\r\nb\rc\n", "\n"])
@pytest.mark.parametrize("size", [None, 2])
def test_frames_have_the_offsets_that_records_have(tmp_path, data, size):
    path = write(tmp_path / "in", data.encode())
    assert rows(path, size=size) == records(path, size=size) != []
