"""What decides how Howdah scales: a second worker, the cost of many tasks, and each command's start-up.

The task grid runs a word count on very little input, so nearly all its time is the work that grows with the number of
tasks. In a sparse grid each map has three words; in a dense one it has some for every reducer. The driver's
share, which no further core can take over, is its own CPU time.
"""

import json
import subprocess
import sys
import sysconfig
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks import ROOT, contenders
from benchmarks.measure import Bench
from benchmarks.report import Report

HOWDAH = Path(sysconfig.get_path("scripts"), "howdah")
GRID_SCRIPT = """if True:
    import json, sys, time
    from howdah.builtin.wordcount import WordCount
    source, output, reducers, size = sys.argv[1:]
    started = time.perf_counter()
    result = WordCount().run(source, output, reducers=reducers, conf={"mapred.max.split.size": size}, log_level="error")
    print(json.dumps([time.perf_counter() - started, time.process_time(), result.counters["Job Counters"]]))
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=["commands", "workers", "grid"], help="some of the three parts")
    parser.add_argument("--mb", type=float, default=200, help="input size for the workers (default: %(default)s)")
    parser.add_argument("--grid", nargs="+", default=["1000x100", "10000x1000"], metavar="MAPSxREDUCERS")
    parser.add_argument("--dense", nargs="*", default=["100x100", "1000x100"], metavar="MAPSxREDUCERS")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    for part in (commands, workers, grid):
        if part.__name__ in (args.only or [part.__name__]):
            part(args, bench, report)


def commands(args: Namespace, bench: Bench, report: Report) -> None:
    job, data = ROOT / "examples" / "wordcount.py", ROOT / "examples" / "data" / "wordcount.txt"
    lines: dict[str, list[str | Path]] = {
        "--help": [],
        "run": [job, data, "out"],
        "check": [job, data],
        "why": [job, data, "--key", "the"],
        "new": ["project"],
        "conf": [],
        "fs -ls": [data],
        "job list": [],
        "job report": [],
        "cluster list": [],
    }
    report.table("Command", "Time")
    for name, arguments in lines.items():
        times = []
        for _ in range(max(5, bench.rounds)):
            with bench.temporary() as folder:
                command, env = [HOWDAH, *name.split(), *arguments], bench.environment(Path(folder))
                started = time.perf_counter()
                subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
                times.append(time.perf_counter() - started)
        report.row(f"`howdah {name}`", {"Time": f"{min(times):.3f} s"})


def workers(args: Namespace, bench: Bench, report: Report) -> None:
    report.table("Workload", "One worker", "Two workers", "Ratio")
    for name in ("wordcount", "maxtemp", "sort", "index", "sessions", "join"):
        job, source = ROOT / "examples" / f"{name}.py", bench.input(name, args.mb)
        field = [
            contenders.howdah(label, job, source, "--workers", count)
            for label, count in (("One worker", "1"), ("Two workers", "2"))
        ]
        timings = bench.race(name, field)
        report.row(name, {**timings, "Ratio": timings["One worker"].seconds / timings["Two workers"].seconds})


def grid(args: Namespace, bench: Bench, report: Report) -> None:
    report.table("Maps x reducers", "Whole run", "Driver's CPU", "Each map", "Each reducer")
    for kind, size in [*(("sparse", size) for size in args.grid), *(("dense", size) for size in args.dense)]:
        maps, reducers = map(int, size.split("x"))
        common = " ".join(f"w{number}" for number in range(10 * reducers)) if kind == "dense" else "c"
        width = len(common) + 20
        with bench.temporary() as folder:
            source = Path(folder, "input")
            source.write_text("".join(f"{f'a{number} b{number % 97} {common}':{width}}\n" for number in range(maps)))
            command: list[str | Path] = [sys.executable, "-c", GRID_SCRIPT, source, Path(folder, "out")]
            command += [str(reducers), str(width + 1)]
            done = subprocess.run(command, env=bench.environment(Path(folder)), check=True, stdout=subprocess.PIPE)
        seconds, serial, counters = json.loads(done.stdout)
        cells = {"Whole run": f"{seconds:.1f} s", "Driver's CPU": f"{serial:.1f} s"}
        for column, phase in (("Each map", "map"), ("Each reducer", "reduce")):
            milliseconds = counters[f"Total time spent by all {phase} tasks (ms)"] / counters[f"Launched {phase} tasks"]
            cells[column] = f"{milliseconds:.1f} ms"
        report.row(f"{counters['Launched map tasks']:,} x {counters['Launched reduce tasks']:,}, {kind}", cells)
