"""Reading and writing each format and codec, beside Java Hadoop on the same files; and many small files.

The pairs are a number and a sentence, both as text. Writing copies them from key-value text, with no shuffle. Reading
counts records and characters in a per-record `map`. Both tools read the files that Howdah wrote, and every output is
checked against the source. Hadoop has no CSV, JSON Lines or Parquet of its own, and no zstd without native libhadoop.
"""

import dataclasses
import os
import subprocess
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks import ROOT, contenders, outputs
from benchmarks.measure import Bench, Contender, Timing
from benchmarks.process import Command
from benchmarks.report import Report
from howdah import formats
from howdah.formats import codecs
from howdah.fs import Storage

COPY, TALLY = (ROOT / "benchmarks" / "jobs" / name for name in ("copy_pairs.py", "tally.py"))
COMPRESS = "mapreduce.output.fileoutputformat.compress"
SMALL_MB, SMALL_FILE_BYTES, MOST_SMALL_FILES_RATIO = 1, 2000, 3


class Case(NamedTuple):
    format: str
    codec: str = ""
    compression_type: str = "RECORD"
    in_hadoop: bool = True
    field: str = ""
    """Of the sentence, where a record's value is a dict."""

    @property
    def settings(self) -> dict[str, str]:
        if (codec := codecs.named(self.codec)) is None:
            return {}
        return {COMPRESS: "true", f"{COMPRESS}.codec": codec.java_class, f"{COMPRESS}.type": self.compression_type}


CASES = {
    "text": Case("text"),
    **{codec.name: Case("text", codec.name, in_hadoop=codec.name != "zstd") for codec in codecs.CODECS},
    "key-value": Case("key-value"),
    "sequencefile": Case("sequencefile"),
    "sequencefile-record": Case("sequencefile", "deflate"),
    "sequencefile-block": Case("sequencefile", "snappy", "BLOCK"),
    "csv": Case("csv", in_hadoop=False, field="value"),
    "tsv": Case("tsv", in_hadoop=False, field="value"),
    "jsonl": Case("jsonl", in_hadoop=False, field="value"),
    "parquet": Case("parquet", in_hadoop=False, field="value"),
    "records": Case("records", in_hadoop=False),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=80, help="size of the large input (default: %(default)s)")
    parser.add_argument("--files", type=int, default=10_000, help="number of small files (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="CASE", help="some of: %(choices)s")
    parser.add_argument("--all-rounds", action="store_true", help="time the formats --rounds times, and not once")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    racing = bench if args.all_rounds else dataclasses.replace(bench, rounds=1)
    report.table("Case", "Howdah", "Hadoop", "Hadoop / Howdah")
    ratios = {}
    for mb in sorted({min(SMALL_MB, args.mb), args.mb}):
        source = bench.input("index", mb)
        for name in args.only or CASES:
            for direction, race in (("write", race_writing), ("read", race_reading)):
                label = f"{name}, {direction}, {mb:g} MB"
                timings = race(racing, label, name, source)
                if "Hadoop" in timings:
                    ratios[label] = timings["Hadoop"].seconds / timings["Howdah"].seconds
                report.row(label, {**timings, "Hadoop / Howdah": ratios.get(label, "-")})
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        report.goal(
            "no format is slower than Java Hadoop", f"{ratios[worst]:.2f}x at worst ({worst})", ratios[worst] >= 1
        )
    small_files(bench, report, args.files)
    report.note(f"Each format's time is the best of {racing.rounds}.")


def race_writing(bench: Bench, label: str, name: str, source: Path) -> dict[str, Timing]:
    case = CASES[name]
    racers = [writing(case, source)]
    if case.in_hadoop:
        racers.append(hadoop(bench, f"write-{case.format}", source, case.settings))
    expected = outputs.any_order(source)
    return bench.race(label, racers, digest=lambda output: outputs.digest(lines_of(case, output)), expected=expected)


def race_reading(bench: Bench, label: str, name: str, source: Path) -> dict[str, Timing]:
    case = CASES[name]
    with bench.temporary() as folder:
        files = Path(folder, "files")
        subprocess.run(
            writing(case, source).command(files), env=bench.environment(Path(folder)), capture_output=True, check=True
        )
        racers = [contenders.howdah("Howdah", TALLY, files, "--input-format", case.format, f"--field={case.field}")]
        if case.in_hadoop:
            racers.append(hadoop(bench, f"read-{case.format}", files, {}))
        return bench.race(label, racers, digest=summed, expected=tally_of(source, whole_lines=case.format == "text"))


def writing(case: Case, source: Path) -> Contender:
    options = [word for key, value in case.settings.items() for word in ("-D", f"{key}={value}")]
    options += ["--rows"] if case.field else []
    return contenders.howdah("Howdah", COPY, source, "--output-format", case.format, *options)


def hadoop(bench: Bench, job: str, source: Path, settings: Mapping[str, str]) -> Contender:
    jars = contenders.package_folder("pyspark") / "jars"
    classes = contenders.java_classes(bench, contenders.PEERS / "FormatJobs.java")
    classpath = [classes, *contenders.hadoop_jars(), *jars.glob("snappy-java-*.jar"), *jars.glob("lz4-java-*.jar")]
    java = ["java", "-Xmx4g", "-XX:+UseParallelGC", "-cp", os.pathsep.join(map(str, classpath)), "FormatJobs"]

    def command(output: Path) -> Command:
        tuning = {
            **contenders.HADOOP_TUNING,
            "io.file.buffer.size": 1 << 17,
            "hadoop.tmp.dir": output.parent / "hadoop",
        }
        return [*java, *(f"-D{key}={value}" for key, value in {**tuning, **settings}.items()), job, source, output]

    return Contender("Hadoop", command)


def lines_of(case: Case, folder: Path) -> Iterator[pl.Series]:
    """The pairs in an output of either tool, as the lines that they came from."""
    context = formats.ReadContext(Storage())
    format = formats.input_format("key-value" if case.format == "text" else case.format)
    for path in sorted(folder.glob("part-*")):
        file = formats.InputFile.of(context.storage.status(context.storage.resolve(path)))
        for frame, _ in format.read_frames(formats.Split.whole(file), context):
            yield frame.select(pl.concat_str("key", "value", separator="\t")).to_series()


def tally_of(source: Path, whole_lines: bool) -> tuple[int, int]:
    records = characters = 0
    for lines in outputs.read_lines(source):
        values = lines if whole_lines else lines.str.splitn("\t", 2).struct[1]
        records, characters = records + len(lines), characters + int(values.str.len_chars().cast(pl.Int64).sum())
    return records, characters


def summed(folder: Path) -> tuple[int, ...]:
    rows = [map(int, line.split("\t")) for lines in outputs.read_lines(folder) for line in lines]
    return tuple(map(sum, zip(*rows, strict=True)))


def small_files(bench: Bench, report: Report, count: int) -> None:
    source = bench.input("wordcount", count * SMALL_FILE_BYTES / 1e6)
    folder = bench.cached(f"{source.name}-in-{count}-files", partial(scatter, source, count))
    report.table("Job", "Many files", "One file", "Ratio")
    ratios = []
    jobs = {"tally": (TALLY, summed), "word count": (ROOT / "examples" / "wordcount.py", outputs.any_order)}
    for name, (job, digest) in jobs.items():
        many, one = (
            contenders.howdah("Many files", job, folder / "many"),
            contenders.howdah("One file", job, folder / "one"),
        )
        timings = bench.race(name, [many, one], digest=digest)
        ratios.append(timings[many.name].seconds / timings[one.name].seconds)
        report.row(name, {**timings, "Ratio": ratios[-1]})
    claim = f"{count:,} files of 2 KB take at most {MOST_SMALL_FILES_RATIO}x as long as one file"
    report.goal(claim, f"{max(ratios):.2f}x at worst", max(ratios) <= MOST_SMALL_FILES_RATIO)


def scatter(source: Path, count: int, folder: Path) -> None:
    lines = b"".join(path.read_bytes() for path in sorted(source.iterdir())).splitlines(keepends=True)
    (folder / "one").write_bytes(b"".join(lines))
    (folder / "many").mkdir()
    for number in range(count):
        own = lines[len(lines) * number // count : len(lines) * (number + 1) // count]
        (folder / "many" / f"{number:05}.txt").write_bytes(b"".join(own))
