"""Peak memory and growth of time, for a sort and for a job in which one key holds nine tenths of the values.

Each job runs under `--memory 1G` at each size. Growth is time for each byte, over that at the first size. The peak is
the highest sum of resident memory over the whole process tree, sampled every 20 ms, in any round; shared pages count
once for each process. Outputs are checked against answers that Polars works out from the input.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import polars as pl

from benchmarks import ROOT, contenders, outputs
from benchmarks.measure import Bench, Timing
from benchmarks.report import Report

LIMIT_BYTES = 1 << 30
MOST_GROWTH = 1.3


def sort_answer(source: Path) -> outputs.Digest:
    return outputs.digest(block.str.replace(" ", "\t", literal=True) for block in outputs.read_lines(source))


def hotkey_answer(source: Path) -> outputs.Digest:
    totals = pl.DataFrame(schema={"site": pl.String, "pages": pl.Int64, "length": pl.Int64})
    for block in outputs.read_lines(source):
        fields = block.str.splitn("\t", 2).struct.rename_fields(["site", "page"]).struct.unnest()
        rows = fields.select("site", pages=pl.lit(1, pl.Int64), length=pl.col("page").str.len_chars().cast(pl.Int64))
        totals = pl.concat([totals, rows]).group_by("site").sum()
    return outputs.digest([totals.select(pl.concat_str(pl.all(), separator="\t")).to_series()])


JOBS = {
    "sort": (ROOT / "examples" / "sort.py", sort_answer, outputs.descending_order),
    "hotkey": (ROOT / "benchmarks" / "jobs" / "hotkey.py", hotkey_answer, outputs.any_order),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, nargs="+", default=[200, 2000, 5000], help="sizes (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=JOBS, metavar="JOB", help="some of: %(choices)s")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    report.table("Job", "Time", "Peak", "Growth")
    peaks, growths = [], []
    for name in args.only or JOBS:
        rates: list[float] = []
        for mb in args.mb:
            label = f"{name}, {mb:g} MB"
            timing = measure(bench, label, name, mb)
            rates.append(timing.seconds / mb)
            growths.append(rates[-1] / rates[0])
            peaks.append(timing.peak_bytes)
            report.row(label, {"Time": timing, "Peak": f"{timing.peak_bytes >> 20} MiB", "Growth": growths[-1]})
    peak, most = max(peaks), max(growths)
    report.goal("the whole process tree stays under 1024 MiB", f"{peak >> 20} MiB at worst", peak < LIMIT_BYTES)
    report.goal(f"time grows at most {MOST_GROWTH}x as fast as the input", f"{most:.2f}x", most <= MOST_GROWTH)


def measure(bench: Bench, label: str, name: str, mb: float) -> Timing:
    job, answer, digest = JOBS[name]
    source = bench.input(name, mb)
    howdah = contenders.howdah("Howdah", job, source, "--memory", "1G")
    return bench.race(label, [howdah], digest=digest, expected=answer(source), watch_memory=True)["Howdah"]
