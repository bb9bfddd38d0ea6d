"""The ten jobs of examples/more, beside the same logic on PySpark, on Dask, and in a plain one-process loop.

Each runs as a command and through Job.run in a script; the two with a driver loop are such a script already. Howdah
runs first. A peer is cut off at 2.2 times Howdah's time, since the goal is then met, and is shown as "> N s". A ratio
is the other's time over Howdah's as a command. Dask cannot do the sort.
"""

import dataclasses
import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks import ROOT, contenders
from benchmarks.measure import Bench, Contender, Timing
from benchmarks.report import Report

# Each job's kind of input.
JOBS = {
    "pairs": "wordcount",
    "stripes": "wordcount",
    "tfidf": "index",
    "pagerank": "links",
    "kmeans": "points",
    "top": "wordcount",
    "map_join": "orders",
    "json_logs": "requests",
    "chinese": "chinese",
    "terasort": "random",
}
DRIVERS = ("pagerank", "kmeans")
COLUMNS = ("Howdah", "Job.run", "PySpark", "Dask", "Loop", "To faster peer", "To loop")
SCRIPT = (
    "import sys; from howdah.job import chain; from howdah.job.finding import find_job; "
    "job, source, output, *table = sys.argv[1:]; "
    "chain(find_job(job))(**dict(zip(['products'], table))).run(source, output)"
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, nargs="+", default=[0.001, 20, 200], help="sizes (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=JOBS, metavar="JOB", help="some of: %(choices)s")
    parser.add_argument("--without", nargs="+", default=[], choices=COLUMNS[1:5], help="contenders to leave out")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    for mb in args.mb:
        report.table(f"{mb:g} MB", *COLUMNS)
        rows = {}
        for job in args.only or JOBS:
            entrants = [entrant for entrant in field(bench, job, mb) if entrant.name not in args.without]
            timings = bench.race(job, entrants, cut_off_factor=2.2)
            rows[job] = ratios(timings)
            report.row(job, {**timings, **rows[job]})
        slow = [job for job, row in rows.items() if isinstance(ratio := row.get("To faster peer"), float) and ratio < 2]
        if mb >= 20 and not {"PySpark", "Dask"} & set(args.without):
            report.goal("no job under 2x the faster peer", f"under it: {', '.join(slow) or 'none'}", not slow)


def field(bench: Bench, job: str, mb: float) -> list[Contender]:
    file, source = ROOT / "examples" / "more" / f"{job}.py", bench.input(JOBS[job], mb)
    table = [str(bench.input("products", 1) / "input-0.txt")] if job == "map_join" else []

    def other(name: str, engine: str) -> Contender:
        def command(output: Path) -> list[str | Path]:
            return [*contenders.script("more", engine, job, source, output), *table]

        return Contender(name, command, may_cut_off=engine != "loop")

    if job in DRIVERS:
        ours = [Contender("Howdah", lambda output: [sys.executable, file, source, output])]
    else:
        ours = [
            contenders.howdah("Howdah", file, source, *(["--products", *table] if table else [])),
            Contender("Job.run", lambda output: [sys.executable, "-c", SCRIPT, file, source, output, *table]),
        ]
    ours[0] = dataclasses.replace(ours[0], peer=True)
    others = [other("Loop", "loop"), other("PySpark", "spark")]
    return ours + others + ([] if job == "terasort" else [other("Dask", "dask")])


def ratios(timings: dict[str, Timing]) -> dict[str, float | str]:
    ours, found = timings["Howdah"].seconds, dict[str, float | str]()
    if peers := [timings[name].seconds for name in ("PySpark", "Dask") if name in timings]:
        found["To faster peer"] = min(peers) / ours if min(peers) < math.inf else "> 2.2x"
    if "Loop" in timings:
        found["To loop"] = timings["Loop"].seconds / ours
    return found
