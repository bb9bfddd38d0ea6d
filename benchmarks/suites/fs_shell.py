"""`howdah fs` beside Hadoop's FsShell: listing a folder, and copying a file to and from HDFS.

The suite starts its own one-node cluster. Each time is that of the whole command, with the start of Python or the JVM.
Hadoop has no native libraries. Every copy is compared with the original.
"""

import hashlib
import sysconfig
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks import cluster
from benchmarks.measure import Bench, Contender
from benchmarks.report import Report

JAVA, HOWDAH, RATIO = "FsShell", "Howdah", "Howdah to FsShell"
GOALS = {"-ls": 5, "-put": 1, "-get": 1}
LISTED_FILES = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=1000, help="size of the copied file (default: %(default)s)")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    with cluster.running(bench) as variables, bench.temporary() as folder:
        source = Path(folder, "source")
        fill(source, int(args.mb * 1e6))
        report.note(f"Hadoop {variables['CLUSTER_VERSION']}; {LISTED_FILES} files listed, {args.mb:g} MB copied.")
        ratios = race_all(bench, report, variables, source)
    for name, least in GOALS.items():
        report.goal(f"{name} at least {least}x as fast as FsShell", f"{ratios[name]:.2f}x", ratios[name] >= least)


def race_all(bench: Bench, report: Report, variables: Mapping[str, str], source: Path) -> dict[str, float]:
    programs = {
        JAVA: Path(variables["HADOOP_HOME"], "bin", "hadoop"),
        HOWDAH: Path(sysconfig.get_path("scripts"), "howdah"),
    }

    def fs(*arguments: str | Path) -> None:
        cluster.call([programs[HOWDAH], "fs", *arguments], variables)

    def uploaded(output: Path) -> str:
        fs("-get", "fs-shell/copy", output)
        fs("-rm", "-skipTrash", "fs-shell/copy")
        return checksum(output)

    def race(name: str, arguments: Callable[[Path], list], digest: Callable[[Path], object], expected: object) -> float:
        entrants = [
            Contender(side, lambda output, program=program: [program, "fs", name, *arguments(output)], env=variables)
            for side, program in programs.items()
        ]
        timings = bench.race(name, entrants, digest=digest, expected=expected)
        ratio = timings[JAVA].seconds / timings[HOWDAH].seconds
        report.row(name, {**timings, RATIO: ratio})
        return ratio

    fs("-mkdir", "-p", "fs-shell/listed")
    fs("-touchz", *(f"fs-shell/listed/part-{number:05}" for number in range(LISTED_FILES)))
    fs("-put", source, "fs-shell/original")
    original = checksum(source)
    report.table("Command", HOWDAH, JAVA, RATIO)
    return {
        "-ls": race("-ls", lambda _: ["fs-shell/listed"], lambda _: None, None),
        "-put": race("-put", lambda _: [source, "fs-shell/copy"], uploaded, original),
        "-get": race("-get", lambda output: ["fs-shell/original", output], checksum, original),
    }


def fill(file: Path, size: int) -> None:
    with file.open("wb") as stream:
        for offset in range(0, size, 1 << 20):
            stream.write(hashlib.shake_128(str(offset).encode()).digest(min(1 << 20, size - offset)))


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()
