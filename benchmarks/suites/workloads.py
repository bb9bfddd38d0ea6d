"""Six jobs and a 1 KB word count, beside tuned Java Hadoop, PySpark, Dask and mrjob.

Howdah runs the plain generator jobs of examples/, as they are and with one reducer. The vectorised jobs of
examples/batch/ run too, beside an in-memory Polars query, which is a limit and not a peer. Hadoop runs in local
mode on every core, without its optional native libraries. Dask and mrjob cannot do the sort, whose order is checked
over all parts. A ratio is the other's time over Howdah's. The large sort buffer of the tuned Hadoop only costs it
time on 1 KB, so that job also runs with Hadoop's default buffer.

Hadoop runs first. Any other peer is cut off at the best peer's time so far, since it cannot be the fastest,
and sits out the later rounds. If it never finished, it is shown as "> N s".
"""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from statistics import geometric_mean

from benchmarks import ROOT, contenders, outputs
from benchmarks.measure import Bench, Contender, Timing
from benchmarks.report import Report

SMALL = "wordcount-1kb"
WORKLOADS = ("wordcount", "maxtemp", "sort", "index", "sessions", "join", SMALL)
# In running order. Dask is often the fastest peer, so an early turn shortens the others'.
CONTENDERS = {
    "hadoop": "Hadoop",
    "default-buffer": "Hadoop, default buffer",
    "howdah": "Howdah",
    "one-reducer": "Howdah, one reducer",
    "other": "Howdah, other Python",
    "dask": "Dask",
    "pyspark": "PySpark",
    "mrjob": "mrjob",
    "sum": "Howdah, built-in sum",
    "vectorised": "Howdah vectorised",
    "polars": "Polars",
}
PEERS = ("Hadoop", "Hadoop, default buffer", "PySpark", "Dask", "mrjob")
TO_HADOOP, TO_FASTEST = "Howdah to Hadoop", "Howdah to fastest peer"
RATIOS = {
    TO_HADOOP: ("Howdah", ("Hadoop",)),
    TO_FASTEST: ("Howdah", PEERS),
    "One reducer to Hadoop": ("Howdah, one reducer", ("Hadoop",)),
    "Other Python to Hadoop": ("Howdah, other Python", ("Hadoop",)),
    "Built-in sum to Hadoop": ("Howdah, built-in sum", ("Hadoop",)),
    "Vectorised to Hadoop": ("Howdah vectorised", ("Hadoop",)),
    "Vectorised to Polars": ("Howdah vectorised", ("Polars",)),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=200, help="size of each input (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help="some of: %(choices)s")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, metavar="NAME", help="some of: %(choices)s")
    parser.add_argument("--other-python", metavar="PATH", help="also run Howdah on this interpreter, which has it")
    parser.add_argument("--full", action="store_true", help="cut no peer off")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    fields = {name: field(bench, name, args) for name in WORKLOADS if name in (args.only or WORKLOADS)}
    present = {contender.name for entrants in fields.values() for contender in entrants}
    if "Hadoop" in present:
        report.note(f"Hadoop {contenders.hadoop_version()}")
    names = (
        "Howdah",
        "Howdah, one reducer",
        "Howdah, other Python",
        *PEERS,
        "Howdah, built-in sum",
        "Howdah vectorised",
        "Polars",
    )
    compared = [column for column, (ours, theirs) in RATIOS.items() if ours in present and present.intersection(theirs)]
    report.table("Workload", *(name for name in names if name in present), *compared)
    results = {}
    for workload, entrants in fields.items():
        bench.input(*job_and_size(workload, args))  # It may have left the page cache by now.
        digest = outputs.descending_order if workload == "sort" else outputs.any_order
        timings = bench.race(workload, entrants, digest=digest, cut_off=not args.full)
        results[workload] = ratios(timings)
        report.row(workload, {**timings, **results[workload]})
    conclude(report, results)
    if args.only or args.contenders or args.mb != 200:
        report.note("The goals are set for 200 MB, with every workload and every peer; this run differs.")


def job_and_size(workload: str, args: Namespace) -> tuple[str, float]:
    return ("wordcount", 0.001) if workload == SMALL else (workload, args.mb)


def field(bench: Bench, workload: str, args: Namespace) -> list[Contender]:
    """The chosen contenders that can run this workload."""
    job, mb = job_and_size(workload, args)
    source = bench.input(job, mb)
    plain, batch = ROOT / "examples" / f"{job}.py", ROOT / "examples" / "batch" / f"{job}.py"
    able: dict[str, Callable[[], Contender]] = {
        "hadoop": lambda: contenders.hadoop(bench, job, source),
        "howdah": lambda: contenders.howdah(CONTENDERS["howdah"], plain, source),
        "one-reducer": lambda: contenders.howdah(CONTENDERS["one-reducer"], plain, source, "--reducers", "1"),
        "pyspark": lambda: contenders.pyspark(job, source),
    }
    if job != "sort":
        able["dask"] = lambda: contenders.dask(job, source)
        able["mrjob"] = lambda: contenders.mrjob(job, source)
    if workload == SMALL:
        able["default-buffer"] = lambda: contenders.hadoop(bench, job, source, CONTENDERS["default-buffer"], 100)
    if args.other_python:
        start = [args.other_python, "-m", "howdah", "run", plain, source]
        able["other"] = lambda: Contender(CONTENDERS["other"], lambda output: [*start, output])
    if workload == "wordcount":
        summing = ROOT / "benchmarks" / "jobs" / "wordcount_sum.py"
        able["sum"] = lambda: contenders.howdah(CONTENDERS["sum"], summing, source)
    if workload != SMALL:
        able["vectorised"] = lambda: contenders.howdah(CONTENDERS["vectorised"], batch, source)
        able["polars"] = lambda: contenders.polars(job, source)
    return [able[key]() for key in CONTENDERS if key in able and key in (args.contenders or CONTENDERS)]


def ratios(timings: Mapping[str, Timing]) -> dict[str, float]:
    found = {}
    for column, (ours, theirs) in RATIOS.items():
        best = min((timings[name].seconds for name in theirs if name in timings), default=math.inf)
        if ours in timings and best < math.inf:
            found[column] = best / timings[ours].seconds
    return found


def conclude(report: Report, results: Mapping[str, Mapping[str, float]]) -> None:
    """The geometric means and the goals. The 1 KB job measures start-up, and has a goal of its own."""
    large = {name: row for name, row in results.items() if name != SMALL}
    columns = {column: {name: row[column] for name, row in large.items() if column in row} for column in RATIOS}
    means = {column: geometric_mean(values.values()) for column, values in columns.items() if values}
    if means:
        report.row("Geometric mean, without 1 KB", means)
    if TO_FASTEST in means:
        lowest, name = min((ratio, name) for name, ratio in columns[TO_FASTEST].items())
        report.goal(
            "at least 2.5x the fastest peer on each workload", f"{lowest:.2f}x at worst ({name})", lowest >= 2.5
        )
    if mean := means.get(TO_HADOOP):
        report.goal("a geometric mean of at least 4x tuned Hadoop", f"{mean:.2f}x", mean >= 4)
    if mean := means.get("Vectorised to Hadoop"):
        report.goal("vectorised, a geometric mean of at least 8x tuned Hadoop", f"{mean:.2f}x", mean >= 8)
    if mean := means.get("Vectorised to Polars"):
        report.goal("vectorised, within 1.5x of the Polars queries", f"{1 / mean:.2f}x their time", 1 / mean <= 1.5)
    if ratio := means.get("Built-in sum to Hadoop"):
        report.goal("word count with the built-in sum at least 4x tuned Hadoop", f"{ratio:.2f}x", ratio >= 4)
    if small := results.get(SMALL, {}).get(TO_HADOOP):
        report.goal("a 1 KB word count at least 7x tuned Hadoop", f"{small:.2f}x", small >= 7)
