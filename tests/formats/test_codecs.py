import bz2
import gzip
import io
import random
import struct
import zlib
from contextlib import suppress

import pytest
from binary_files import COMPRESS, Kept, allocating_under, conf_of, damaged, sample
from support import WordCount, parts, write

import howdah
from howdah.conf import Layer, keys
from howdah.errors import DataError, HowdahError, UsageError
from howdah.formats import codecs
from howdah.formats.codecs.codec import PIECE_BYTES

each_codec = pytest.mark.parametrize("codec", codecs.CODECS, ids=lambda codec: codec.name)
LINES = b"".join(b"%d %x\n" % (number, number**3) for number in range(20_000))
UNCHECKED = ("snappy", "lz4")


def content(codec, data):
    with codec.reader(io.BytesIO(data), "the-file") as stream:
        return stream.read()


@each_codec
def test_bytes_do_not_depend_on_the_writes(codec):
    expected = codec.compress(LINES)
    for step in (977, PIECE_BYTES, len(LINES)):
        with codec.writer(stream := Kept()) as writer:
            for at in range(0, len(LINES), step):
                writer.write(LINES[at : at + step])
        assert stream.getvalue() == expected
    assert content(codec, expected) == LINES


def test_the_standard_library_agrees_and_gzip_holds_no_time():
    for name, library in {"gzip": gzip, "bzip2": bz2, "deflate": zlib}.items():
        codec = codecs.named(name)
        assert library.decompress(codec.compress(LINES)) == content(codec, library.compress(LINES)) == LINES
    assert codecs.named("gzip").compress(LINES)[4:8] == bytes(4)


@each_codec
def test_joined_members_are_all_read(codec):
    members = [b"a\n", b"", LINES, b"", b"b\n"]
    assert content(codec, b"".join(map(codec.compress, members))) == b"".join(members)
    assert codec.decompress(codec.compress(b"a") + codec.compress(b"b"), 2) == b"ab"


def test_a_gzip_member_may_end_anywhere_in_a_read():
    with gzip.GzipFile("a-name.txt", "wb", fileobj=(named := io.BytesIO())) as file:
        file.write(b"second")
    for size in range(PIECE_BYTES - 70, PIECE_BYTES):
        data = gzip.compress(bytes(size), compresslevel=0) + named.getvalue()
        assert content(codecs.named("gzip"), data) == bytes(size) + b"second"


@each_codec
def test_a_file_cut_anywhere_is_an_error_that_names_it(codec):
    data = codec.compress(LINES[:600])
    for size in range(len(data)):
        with pytest.raises(DataError, match=f"the-file is damaged, cut short or not {codec.name}"):
            content(codec, data[:size])
        with pytest.raises(codecs.Damage):
            codec.decompress(data[:size], 1000)


@each_codec
def test_so_is_anything_after_the_last_member_and_the_error_stays(codec):
    for tail in (b"x", b"plain text follows"):
        stream = codec.reader(io.BytesIO(codec.compress(b"a\n") + tail), "the-file")
        for _ in range(2):
            with pytest.raises(DataError, match="the-file"):
                stream.read()


@each_codec
def test_damage_never_gives_a_short_result_or_a_huge_allocation(codec):
    original = LINES[:1500]
    with allocating_under(48):
        for data in damaged(codec.compress(original), 400):
            with suppress(DataError):
                found = content(codec, data)
                assert len(found) == len(original) if codec.name in UNCHECKED else found == original


@each_codec
def test_memory_is_bounded_at_any_ratio(codec):
    size = 24 << 20
    data = codec.compress(bytes(size))
    with allocating_under(8), codec.reader(io.BytesIO(data), "zeros") as stream:
        assert sum(map(len, iter(lambda: stream.read(1 << 16), b""))) == size
        with pytest.raises(codecs.TooLarge):
            codec.decompress(data, 1 << 20)


@pytest.mark.parametrize("name", UNCHECKED)
def test_a_block_of_several_chunks_is_given_once(name):
    codec, pieces = codecs.named(name), [b"one " * 50, random.Random(1).randbytes(300), b"three"]
    chunks = b"".join(struct.pack(">I", len(chunk)) + chunk for chunk in map(codec.compress_chunk, pieces))
    assert content(codec, struct.pack(">I", 505) + chunks + bytes(4)) == b"".join(pieces)


@pytest.mark.parametrize("name", UNCHECKED)
def test_the_other_framing_is_named(name):
    import cramjam

    with pytest.raises(DataError, match="own tools, not Hadoop's"):
        content(codecs.named(name), bytes(getattr(cramjam, name).compress(LINES)))


def test_names_and_settings():
    def chosen(values):
        return getattr(codecs.for_output(conf_of(values)), "name", None)

    assert [codecs.for_file(name) for name in ("gz", "a.gz.txt", "a.tgz", "")] == [None] * 4
    assert codecs.for_file("A.TXT.GZ").name == "gzip"
    assert chosen({keys.COMPRESS_CODEC: "gzip"}) is None
    assert chosen({"mapred.output.compress": True}) == "deflate"
    names = {"org.apache.hadoop.io.compress.DeflateCodec": "deflate", "ZStandardCodec": "zstd", " BZ2 ": "bzip2"}
    for name, expected in names.items():
        assert chosen({keys.COMPRESS: True, keys.COMPRESS_CODEC: name}) == chosen({COMPRESS: name}) == expected
    assert chosen({keys.COMPRESS: True, COMPRESS: "none"}) is None
    assert codecs.for_output(conf_of({keys.COMPRESS: False}).with_values({COMPRESS: "gzip"}, "job", Layer.JOB)) is None
    for wrong in ("com.hadoop.compression.lzo.LzoCodec", "io.airlift.compress.lz4.Lz4Codec"):
        with pytest.raises(UsageError, match="Use gzip, bzip2"):
            chosen({COMPRESS: wrong})


@each_codec
def test_a_job_reads_what_a_job_wrote(codec, tmp_path):
    first = WordCount().run(write(tmp_path / "in", "b a b\n"), tmp_path / "one", runner="inline", compress=codec.name)
    assert parts(tmp_path / "one") == {f"part-r-00000{codec.suffix}": codec.compress(b"a\t1\nb\t2\n")}
    assert list(WordCount().run(first, runner="inline")) == [("1", 1), ("2", 1), ("a", 1), ("b", 1)]


def test_a_cut_gzip_file_fails_the_job_even_if_bad_records_are_allowed(tmp_path):
    source = write(tmp_path / "cut.gz", gzip.compress(LINES)[:50_000])
    with pytest.raises(HowdahError, match=r"cut\.gz is damaged, cut short"):
        WordCount().run(source, tmp_path / "out", runner="inline", max_bad_records=10)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "size", "lines"),
    [
        ("hadoop/concat.gz", 88, 6),
        ("hadoop/concat.bz2", 91, 6),
        ("hadoop/blockEndingInCR.txt.bz2", None, 41_052),
        ("hadoop/recordSpanningMultipleSplits.txt.bz2", 500_242, 4),
        ("snappy/alice29.txt.snappy", 152_089, 3609),
    ],
)
def test_samples_at_every_split_size(name, size, lines):
    path = sample(name)
    data = content(codecs.for_file(name), path.read_bytes())
    assert size in (None, len(data))
    if name.startswith("snappy"):
        assert data == path.with_suffix("").read_bytes()
    for split in (7, 50, 4096, 136_494, 1 << 20):
        found = [line for _, line in howdah.Job().run(path, runner="inline", conf={keys.SPLIT_MAX: split})]
        assert len(found) == lines
        assert found == [line.decode() for line in data.splitlines()]
