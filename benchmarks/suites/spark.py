"""The six jobs on Howdah's spark runner, beside PySpark's RDD API, on one standalone cluster with two workers.

Each time is a whole command's, so it includes the start of a driver and of its executors. Both sides are told how
many cores there are. Howdah runs first. PySpark is cut off at 2.2 times the time of Howdah's plain job, since the goal
is then met, and is shown as "> N s"; its output is compared whenever it finishes. Howdah's is always compared with
the local runner's. A ratio is PySpark's time over Howdah's, and a mean takes a cut-off time as it is.
"""

import dataclasses
import math
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import geometric_mean

from benchmarks import ROOT, contenders, outputs, spark_cluster
from benchmarks.measure import Bench, Contender, log
from benchmarks.process import Command
from benchmarks.report import Report

WORKLOADS = ("wordcount", "maxtemp", "sort", "index", "sessions", "join")
CORES_EACH = max(1, contenders.CORES // spark_cluster.WORKERS)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=200, help="size of each input (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help="some of: %(choices)s")
    parser.add_argument("--vectorised", action="store_true", help="also run the jobs of examples/batch")
    parser.add_argument("--full", action="store_true", help="never cut PySpark off")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    report.table("Workload", "Howdah", *["Howdah vectorised"] * args.vectorised, "PySpark", "Howdah to PySpark")
    ratios = {}
    with bench.temporary() as folder, spark_cluster.running(Path(folder).absolute(), CORES_EACH) as cluster:
        log("a first run, in which Howdah builds the executors' libraries and they unpack them")
        bench.attempt(field(bench, cluster, "wordcount", 0.001, False)[0], outputs.any_order, None, False)
        for job in args.only or WORKLOADS:
            digest = outputs.descending_order if job == "sort" else outputs.any_order
            on_local = contenders.howdah("local", ROOT / "examples" / f"{job}.py", bench.input(job, args.mb))
            _, expected = bench.attempt(on_local, digest, None, False)
            entrants = field(bench, cluster, job, args.mb, args.vectorised)
            timings = bench.race(
                job, entrants, digest=digest, expected=expected, cut_off=not args.full, cut_off_factor=2.2
            )
            theirs = timings["PySpark"]
            ratio = ratios[job] = min(run.seconds for run in theirs.runs) / timings["Howdah"].seconds
            shown = ratio if theirs.seconds < math.inf else f"> {ratio:.2f}x"
            report.row(job, {**timings, "Howdah to PySpark": shown})
    mean, under = geometric_mean(ratios.values()), [job for job, ratio in ratios.items() if ratio < 2]
    report.goal("a geometric mean of at least 2x PySpark", f"at least {mean:.2f}x", mean >= 2)
    report.goal("at least 2x PySpark on every workload", f"under it: {', '.join(under) or 'none'}", not under)


def field(bench: Bench, cluster: spark_cluster.SparkCluster, job: str, mb: float, vectorised: bool) -> list[Contender]:
    source = bench.input(job, mb)
    options = "--runner=spark", f"--master={cluster.url}", f"-Dspark.cores.max={CORES_EACH * spark_cluster.WORKERS}"
    folders = {"Howdah": "examples", **({"Howdah vectorised": "examples/batch"} if vectorised else {})}
    ours = [contenders.howdah(name, ROOT / folder / f"{job}.py", source, *options) for name, folder in folders.items()]
    ours[0] = dataclasses.replace(ours[0], peer=True)
    theirs = dataclasses.replace(contenders.pyspark(job, source), peer=False)
    return [on_idle(cluster, contender) for contender in (*ours, theirs)]


def on_idle(cluster: spark_cluster.SparkCluster, contender: Contender) -> Contender:
    """The executors of a driver that was cut off take a moment to end. The wait comes before the clock starts."""

    def command(output: Path) -> Command:
        while cluster.state()["coresused"]:
            time.sleep(0.2)
        time.sleep(1)
        return contender.command(output)

    env = {"BENCHMARK_SPARK_MASTER": cluster.url, "PYSPARK_PYTHON": sys.executable}
    return dataclasses.replace(contender, command=command, env=env)
