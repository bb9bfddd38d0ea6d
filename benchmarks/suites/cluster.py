"""Six jobs on a real one-node cluster, from submission to finish, beside the same jobs in Java.

The suite starts its own cluster, which runs one task for each core at a time. Input and output are on HDFS. Each side
first runs a tiny job, so what is timed is a second submission: Howdah's libraries are already uploaded and unpacked.
The Java jobs have the full JIT, a 400 MB sort buffer and a reducer for each core (one for the sort, which has no
range partitioner). Hadoop has no native libraries. Each run starts on an idle cluster, and outputs must be equal.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from benchmarks import ROOT, cluster, contenders, outputs
from benchmarks.measure import Bench, Contender, Timing
from benchmarks.process import Command
from benchmarks.report import Report

WORKLOADS = ("wordcount", "maxtemp", "sort", "index", "sessions", "join")
JAVA, HOWDAH, RATIO = "Java", "Howdah", "Howdah to Java"
JAVA_TUNING = {
    "mapreduce.job.reduces": contenders.CORES,
    "mapreduce.task.io.sort.mb": 400,
    **{f"mapreduce.{phase}.memory.mb": 2048 for phase in ("map", "reduce")},
    **{f"mapreduce.{phase}.java.opts": "-Xmx1600m -XX:+UseParallelGC" for phase in ("map", "reduce")},
}
OUTPUT = f"/user/{cluster.USER}/output"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=200, help="size of each input (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help="some of: %(choices)s")
    parser.add_argument("--all-rounds", action="store_true", help="time each job --rounds times, and not once")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    bench = bench if args.all_rounds else replace(bench, rounds=1)
    memory_mb = max(8192, 2048 * (contenders.CORES + 2))
    with cluster.running(bench, "--tasks", str(contenders.CORES), "--memory-mb", str(memory_mb)) as variables:
        report.note(f"Hadoop {variables['CLUSTER_VERSION']}. Each time is the best of {bench.rounds}.")
        race(replace(bench, rounds=1), variables, "wordcount", 0.001, "warm-up")
        report.table("Workload", HOWDAH, JAVA, RATIO)
        ratios = {}
        for workload in args.only or WORKLOADS:
            timings = race(bench, variables, workload, args.mb, workload)
            ratios[workload] = timings[JAVA].seconds / timings[HOWDAH].seconds
            report.row(workload, {**timings, RATIO: ratios[workload]})
    mean, (lowest, name) = geometric_mean(ratios.values()), min((ratio, name) for name, ratio in ratios.items())
    report.row("Geometric mean", {RATIO: mean})
    report.goal("a geometric mean of at least 1.5x the Java jobs", f"{mean:.2f}x", mean >= 1.5)
    report.goal("no workload slower than Java", f"{lowest:.2f}x at worst ({name})", lowest >= 1)
    if args.only or args.mb != 200:
        report.note("The goals are set for 200 MB, with every workload; this run differs.")


def race(bench: Bench, variables: Mapping[str, str], workload: str, mb: float, label: str) -> dict[str, Timing]:
    source = f"/user/{cluster.USER}/input"
    ours = contenders.howdah(HOWDAH, ROOT / "examples" / f"{workload}.py", Path(source), "--runner", "yarn")
    program = ours.command(Path(OUTPUT))[0]

    def fs(*arguments: str | Path) -> None:
        cluster.call([program, "fs", *arguments], variables)

    def digest(output: Path) -> outputs.Digest:
        fs("-get", OUTPUT, output)
        fs("-rm", "-r", "-skipTrash", OUTPUT)
        found = outputs.descending_order(output) if workload == "sort" else outputs.any_order(output)
        cluster.wait_until_idle(variables)
        return found

    settings = [f"-D{key}={value}" for key, value in JAVA_TUNING.items()]
    hadoop = Path(variables["HADOOP_HOME"], "bin", "hadoop")
    java: Command = [hadoop, "jar", jar(bench, hadoop, variables), "HadoopJobs", *settings, workload, source, OUTPUT]
    entrants = [
        Contender(JAVA, lambda _: java, env=variables),
        Contender(HOWDAH, lambda _: ours.command(Path(OUTPUT)), env=variables),
    ]
    fs("-put", bench.input(workload, mb), source)
    timings = bench.race(label, entrants, digest=digest)
    fs("-rm", "-r", "-skipTrash", source)
    return timings


def jar(bench: Bench, hadoop: Path, variables: Mapping[str, str]) -> Path:
    """The Java jobs, compiled against the cluster's own Hadoop."""
    source, tools = contenders.PEERS / "HadoopJobs.java", Path(variables["JAVA_HOME"], "bin")

    def build(folder: Path) -> None:
        classpath = cluster.call([hadoop, "classpath"], variables).strip()
        cluster.call([tools / "javac", "-proc:none", "-cp", classpath, "-d", folder / "classes", source])
        cluster.call([tools / "jar", "cf", folder / "jobs.jar", "-C", folder / "classes", "."])

    return bench.cached(f"jar-{variables['CLUSTER_VERSION']}-{source.stat().st_mtime_ns}", build) / "jobs.jar"
