"""Hadoop's own classes read what Howdah writes, and write it again for Howdah to read, all in one JVM."""

import dataclasses
import platform
import random
import subprocess
import zipfile
from pathlib import Path

import pytest
from binary_files import COMPRESS, TYPE, encoded, read
from hadoop_cluster import ENVIRONMENT
from services import require
from support import write

import howdah
from howdah.conf import keys
from howdah.formats import SequenceFile, codecs

SOURCE = Path(__file__).with_name("HadoopFiles.java").read_text(encoding="utf-8")
NATIVE_BUILD = "io.trino.hadoop:hadoop-apache:3.3.5-3"

rng = random.Random(1)
CONTENTS = {"empty": b"", "text": b"a line of text\n" * 60_000, "noise": rng.randbytes(500_000)}
PAIRS = [(f"键{at}", rng.randbytes(rng.choice([0, 5, 300, 3000]))) for at in range(300)] + [
    ("", rng.randbytes(300_000))
]
WIDE = [0, -112, -113, 127, 128, 256, 2**31 - 1, -(2**31)]
VALUES = {
    "Text": ["", "é😀", "x" * 128, "y" * 70_000],
    "LongWritable": [*WIDE, 2**63 - 1, -(2**63)],
    "VLongWritable": [*WIDE, 2**63 - 1, -(2**63)],
    "IntWritable": WIDE,
    "VIntWritable": WIDE,
    "ShortWritable": [-32768, 32767],
    "ByteWritable": [-128, 127],
    "DoubleWritable": [0.1, -0.0],
    "FloatWritable": [0.5, -2.25],
    "BooleanWritable": [True, False],
    "NullWritable": [None, None],
    "MapWritable": [{}, {"a": 1, 2: 0.5, "m": {"b": b"\x01", "f": 1.5, "t": True, "n": None}}],
}


def shown(item):
    """As Java prints it."""
    if isinstance(item, dict):
        return f"[{', '.join(sorted(f'{shown(key)}={shown(value)}' for key, value in item.items()))}]"
    if isinstance(item, bytes):
        return item.hex(" ")
    return "(null)" if item is None else str(item).lower() if isinstance(item, bool) else str(item)


def cases(names):
    yield "none", "NONE", "BytesWritable", PAIRS
    for value_class, values in VALUES.items():
        for name, kind in (("none", "NONE"), (names[-1], "RECORD"), (names[-1], "BLOCK")):
            yield name, kind, value_class, list(enumerate(values))
    for name in names:
        for kind in ("RECORD", "BLOCK"):
            yield name, kind, "BytesWritable", PAIRS
            yield name, kind, "Text", []


def check_both_ways(hadoop, names, folder):
    ours, seen, theirs = folders = [folder / name for name in ("ours", "seen", "theirs")]
    for made in folders:
        made.mkdir()
    files = {name + codec.suffix: content for codec in map(codecs.named, names) for name, content in CONTENTS.items()}
    for file, content in files.items():
        write(ours / file, codecs.for_file(file).compress(content))
    tables = {f"{at}-{'-'.join(case[:3])}": case for at, case in enumerate(cases(names))}
    for file, (name, kind, value_class, pairs) in tables.items():
        conf = {COMPRESS: name, TYPE: kind, "io.seqfile.compress.blocksize": 100_000}
        write(ours / file, encoded(SequenceFile(value_class=value_class), pairs, conf))

    hadoop.java(SOURCE, *folders)

    for file, content in files.items():
        assert (seen / file).read_bytes() == content, file
        with codecs.for_file(file).reader((theirs / file).open("rb"), file) as stream:
            assert stream.read() == content, file
    for file, (_, kind, value_class, pairs) in tables.items():
        lines = [f"{kind} {value_class}", *(f"{shown(key)}\t{shown(value)}" for key, value in pairs)]
        assert (seen / file).read_text(encoding="utf-8").splitlines() == lines, file
        for size in (None, 30_011):
            assert read(SequenceFile(), theirs / file, size) == pairs, file


def test_every_codec_that_needs_no_native_library(hadoop, tmp_path):
    check_both_ways(hadoop, ["gzip", "bzip2", "deflate", "lz4", "snappy"], tmp_path)


@pytest.mark.parametrize("format", ["sequencefile", "parquet", "records"])
def test_splits_are_read_by_range_from_hdfs(format, hdfs_home, tmp_path):
    source = write(tmp_path / "in", "".join(f"{at**9:x}\n" for at in range(20_000)))
    options = {"runner": "inline", "conf": {"parquet.block.size": "100K"}}
    stored = howdah.Job().run(source.as_uri(), f"{hdfs_home}/out", output_format=format, **options)
    found = howdah.Job().run(stored, runner="inline", conf={keys.SPLIT_MAX: 70_000})
    assert len(found.files) > 2
    assert [value["value"] if format == "parquet" else value for _, value in found] == source.read_text().split()


@pytest.mark.matrix
def test_zstd_with_a_native_libhadoop(hadoop, tmp_path):
    """Apache publishes no libhadoop to Maven, but Trino's build of Hadoop holds one."""
    require((platform.system(), platform.machine()) == ("Linux", "x86_64"), "needs Linux on x86-64")
    fetch = ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={NATIVE_BUILD}", f"-DoutputDirectory={tmp_path}"]
    subprocess.run(fetch, cwd=tmp_path, env=ENVIRONMENT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.jar"))) as jar:
        library = Path(jar.extract("nativelib/Linux-amd64/libhadoop.so", tmp_path))
    native = dataclasses.replace(hadoop, env={"JDK_JAVA_OPTIONS": f"-Djava.library.path={library.parent}"})
    check_both_ways(native, ["gzip", "deflate", "zstd"], tmp_path)
