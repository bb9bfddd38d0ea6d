import random
import struct
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from binary_files import COMPRESS, TYPE, allocating_under, damaged, encoded, frames, read, sample
from support import WordCount, write

import howdah
from howdah.conf import keys
from howdah.errors import DataError, JobError, UsageError
from howdah.formats import SequenceFile, codecs
from howdah.formats.sequencefile import wire, writer
from howdah.formats.sequencefile.layout import RAW, Header

LAYOUTS = {
    "plain": {},
    "record": {COMPRESS: "deflate"},
    "block": {COMPRESS: "lz4", TYPE: "BLOCK", "io.seqfile.compress.blocksize": 300},
}
each_layout = pytest.mark.parametrize("conf", LAYOUTS.values(), ids=LAYOUTS)
SAMPLES = [
    f"{kind}_compressed_{codec}" for kind in ("block", "record") for codec in "bzip2 gzip snappy zlib zstd".split()
]


@pytest.fixture
def frequent_syncs(monkeypatch):
    monkeypatch.setattr(writer, "_SYNC_INTERVAL", 300)


def random_pairs(count, seed=1):
    rng = random.Random(seed)
    return [
        (f"é{at}" * rng.choice([0, 1, 40]), rng.choice([b"", b"\xff" * 24, rng.randbytes(9)])) for at in range(count)
    ]


def by_hand(key_class, value_class, *records, codec=None):
    header = Header(key_class, value_class, codec, False, bytes(range(16))).to_bytes()
    return header + b"".join(struct.pack(">II", len(key + value), len(key)) + key + value for key, value in records)


@pytest.mark.parametrize("name", ["uncompressed", *SAMPLES])
def test_small_samples_at_every_split_size(name):
    path = sample(f"sequencefile/{name}.sequencefile")
    for size in [*range(1, 24), *range(24, 350, 13)]:
        assert read(SequenceFile(), path, size) == [(b"Alice", b"Practice"), (b"Bob", b"Hope")]


def test_hadoops_lz4_sample_is_recognised_by_a_job():
    path, expected = sample("hadoop/lz4.seq"), [(f"key{at}", f"value{at}") for at in range(2000)]
    for size in (17, 100, 1001, 19_966):
        assert read(SequenceFile(), path, size) == expected
    assert list(howdah.Job().run(path, runner="inline", conf={keys.SPLIT_MAX: 3000})) == expected


def test_vints_match_hadoops():
    known = {127: "7f", 128: "8f80", 256: "8e0100", -1: "ff", -112: "90", -113: "8770", -257: "860100"}
    assert {value: wire.vint(value).hex() for value in known} == known
    values = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0, 1)] + [-(2**63)]
    assert wire.as_vints(np.array(values)).to_list() == list(map(wire.vint, values))
    assert wire.vints_in(b"".join(map(wire.vint, values)), len(values)).tolist() == values


@each_layout
def test_every_record_is_read_once_and_bytes_do_not_depend_on_the_writes(conf, tmp_path, frequent_syncs):
    pairs = random_pairs(60)
    (data,) = {encoded(SequenceFile(), pairs, conf, step) for step in (1, 7, 60)}
    path = write(tmp_path / "file", data)
    for size in (None, 3, *random.Random(1).sample(range(15, 2000), 12)):
        assert read(SequenceFile(), path, size) == pairs
    assert pl.concat(frames(SequenceFile(), path, 500)).rows() == pairs


@pytest.mark.parametrize("conf", [{}, {COMPRESS: "snappy"}, {COMPRESS: "zstd", TYPE: "block"}])
def test_records_larger_than_a_read_and_the_limit_on_them(conf, tmp_path):
    pairs = [(at, random.Random(at).randbytes(size)) for at, size in enumerate([5, 700_000, 0, 300_000, 600_000, 1])]
    path = write(tmp_path / "file", encoded(SequenceFile(), pairs, conf))
    assert read(SequenceFile(), path) == read(SequenceFile(), path, 250_000) == pairs
    with pytest.raises(DataError, match="--max-record-size"):
        read(SequenceFile(), path, conf={keys.MAX_RECORD_BYTES: "500K"})


def test_a_file_can_hold_others(tmp_path, frequent_syncs):
    inner = encoded(SequenceFile(), pairs := random_pairs(50))
    outer = [("name", inner), ("other", inner)]
    assert read(SequenceFile(), write(tmp_path / "file", encoded(SequenceFile(), outer)), 200) == outer
    with pytest.raises(JobError, match="same sync marks"):
        encoded(SequenceFile(), [pairs[0], *outer])


@pytest.mark.parametrize(
    ("values", "value_class", "message"),
    [
        ([1, "a"], None, "'a' cannot be written as a LongWritable"),
        ([1, True], None, "True cannot be written"),
        ([1.5, 1], None, "1 cannot be written as a DoubleWritable"),
        (["a", None], None, "None cannot be written as a Text"),
        ([None, "a"], None, "'a' cannot be written as a NullWritable"),
        ([1, 2**63], None, "9223372036854775808 cannot"),
        (["\ud800"], None, "cannot be written as a Text"),
        ([2**31], "IntWritable", "2147483648 cannot be written as a IntWritable.*value_class"),
        ([2**31], "VIntWritable", "2147483648 cannot"),
        ([1e300], "FloatWritable", "cannot"),
        ([(1, 2)], None, r"\(1, 2\) cannot be written to a SequenceFile"),
        ([{"a": [1]}], None, r"\[1\] cannot be written as a MapWritable"),
    ],
)
def test_no_value_is_changed_to_fit(values, value_class, message):
    for step in (1, 2):
        with pytest.raises(JobError, match=message):
            encoded(SequenceFile(value_class=value_class), [("k", value) for value in values], step=step)


def test_jobs_write_named_classes_and_empty_parts(tmp_path):
    source, options = write(tmp_path / "in", "a a\n"), {"runner": "inline", "output_format": "sequencefile"}
    conf = {"mapreduce.job.output.value.class": "org.apache.hadoop.io.IntWritable"}
    assert list(WordCount().run(source, tmp_path / "out", reducers=2, conf=conf, **options)) == [("a", 2)]
    assert b"IntWritable" in (tmp_path / "out/part-r-00000").read_bytes()
    for wrong in ({"mapreduce.job.output.key.class": "Txt"}, {TYPE: "BLOCKS"}):
        with pytest.raises(UsageError, match=r"Did you mean Text|NONE, RECORD or BLOCK"):
            WordCount().run(source, tmp_path / "never", conf=wrong, **options)


def test_other_classes_codecs_and_files_are_named(tmp_path):
    path = write(tmp_path / "file", by_hand("com.example.Point", "Text", (b"\x01\x02", b"\x01a")))
    with pytest.raises(DataError, match=f"com.example.Point.*{RAW}"):
        read(SequenceFile(), path)
    assert read(SequenceFile(raw=True), path) == read(SequenceFile(), path, conf={RAW: True}) == [(b"\x01\x02", "a")]
    for data, message in {by_hand("Text", "Text", codec="a.LzoCodec"): "a.LzoCodec", b"": "not a SequenceFile"}.items():
        with pytest.raises(DataError, match=message):
            read(SequenceFile(), write(path, data))


def test_text_that_is_not_utf8_is_one_bad_record(tmp_path):
    records = [(b"\x01a", b"\x01b"), (b"\x01c", b"\x01\xff"), (b"\x01d", b"\x01e")]
    path, bad = write(tmp_path / "file", by_hand("Text", "Text", *records)), []
    assert read(SequenceFile(), path, bad_record=bad.append) == [("a", "b"), ("d", "e")]
    assert [(error.record, error.place.offset) for error in bad] == [(b"\xff", path.stat().st_size - 24)]


def test_values_that_grow_a_thousandfold_are_read_in_bounded_memory(tmp_path):
    codec = codecs.named("zstd")
    records = [(b"", codec.compress(struct.pack(">I", 1 << 20) + bytes(1 << 20)))] * 100
    path = write(tmp_path / "file", by_hand("NullWritable", "BytesWritable", *records, codec=codec.java_class))
    assert [frame.height for frame in frames(SequenceFile(), path)] == [1] * 100


@each_layout
def test_a_damaged_sync_mark_or_a_cut_fails_at_every_split_size(conf, tmp_path, frequent_syncs):
    data = encoded(SequenceFile(), random_pairs(40), conf)
    marker = data.index(bytes(4), data.index(b"BytesWritable") + 15) + 4
    inside = data.rindex(data[marker : marker + 16]) + 3
    assert inside > marker + 300
    for broken in (data[:inside] + b"???" + data[inside + 3 :], data[:inside], data[:-1]):
        for size in (None, 41, 333):
            with pytest.raises(DataError, match="file is damaged or cut short near byte"):
                read(SequenceFile(), write(tmp_path / "file", broken), size)


@each_layout
@pytest.mark.parametrize("value_class", [None, "VLongWritable", "MapWritable"])
def test_damage_gives_a_clear_error_and_no_huge_allocation(conf, value_class, tmp_path, frequent_syncs):
    make = {None: bytes, "VLongWritable": lambda at: (-7) ** at, "MapWritable": lambda at: {at: {"a": 0.5, b"": None}}}
    pairs = [("k" * 9 * at, make[value_class](at)) for at in range(20)]
    data = encoded(SequenceFile(value_class=value_class), pairs, conf)
    assert read(SequenceFile(), write(tmp_path / "file", data)) == pairs
    with allocating_under(16):
        for broken in damaged(data, 80):
            with suppress(DataError):
                assert len(read(SequenceFile(), write(tmp_path / "file", broken))) <= len(pairs)
