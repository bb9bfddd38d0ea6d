"""How long pages take with a large history, and what recording adds to a small job.

The history holds --runs copies of a real run's record, and one real word count's record stretched to --tasks attempts.
A page's time is Chromium's, from the start of navigation to the end of the load event, served by `howdah ui`; the
worst round counts, the first included. Recording's cost is the median difference between pairs of runs of a
four-line word count in this process, with that history and with no recorder at all. To it is added the time that
a fresh interpreter takes to import what the recorder needs, which a command pays each time.
"""

import dataclasses
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from unittest import mock

from benchmarks import ROOT, BenchmarkError
from benchmarks.measure import Bench
from benchmarks.report import Report
from howdah.builtin.wordcount import WordCount
from howdah.driver.observers import RunObserver
from howdah.history import History

MOST_PAGE_SECONDS = 0.5
MOST_RECORDING_SECONDS = 0.02
PAIRS_A_ROUND = 20
SLOTS = 100
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
RECORDER_MODULES = r"howdah\.(history\b.*|driver\.(recorder|ledger)|tasks\.printing)|_?sqlite3.*"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=10_000, help="in the history (default: %(default)s)")
    parser.add_argument("--tasks", type=int, default=10_000, help="in the large run (default: %(default)s)")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    with bench.temporary() as folder:
        env = {**bench.environment(Path(folder)), "HOWDAH_HOME": folder}
        with mock.patch.dict(os.environ, env, clear=True):
            large = fill_history(args.runs, args.tasks)
            pages = {
                f"List of {args.runs:,} runs": "",
                "Its last page": "?page=999999",
                "A search in it": "?q=nothing",
                f"Run of {args.tasks:,} tasks": f"runs/{large}",
                "The list of its tasks": f"runs/{large}/attempts",
            }
            loads = page_seconds(pages, bench.rounds)
            in_run, importing = recording_seconds(bench.rounds), import_seconds(bench.rounds)
    report.table("Measure", "Time")
    for name, seconds in {**loads, "Recording a small job": in_run, "Importing the recorder": importing}.items():
        report.row(name, {"Time": f"{seconds * 1000:.1f} ms"})
    slowest, cost = max(loads.values()), in_run + importing
    report.goal("a page loads in under 500 ms", f"{slowest * 1000:.0f} ms at worst", slowest < MOST_PAGE_SECONDS)
    report.goal("recording adds at most 20 ms to a small job", f"{cost * 1000:.1f} ms", cost <= MOST_RECORDING_SECONDS)
    if (args.runs, args.tasks) != (10_000, 10_000):
        report.note("The goals are set for 10,000 runs and 10,000 tasks; this run differs.")


def small_job() -> float:
    started = time.perf_counter()
    WordCount().run(ROOT / "examples" / "data" / "wordcount.txt", log_level="error")
    return time.perf_counter() - started


def fill_history(runs: int, tasks: int) -> str:
    """Returns the large run's id."""
    small_job()
    with History() as history, history.transaction():
        model = history.find()
        for number in range(1, runs - 1):
            history.start(dataclasses.replace(model, id=f"copy-{number}", started=model.started - number))
        half, attempts = tasks // 2, []
        for first_wave, attempt in zip((0, half // SLOTS + 1), history.attempts(model), strict=True):
            counters = history.attempt_counters(model.id, attempt.id)
            for number in range(half):
                started = model.started + first_wave + number // SLOTS
                times = {"started": started, "finished": started + 0.5 + number % 50 / 100}
                name = f"1_{attempt.phase[0]}_{number:06}_0"
                attempts.append((attempt._replace(id=name, number=number, **times), counters))
        steps = [dataclasses.replace(model.steps[0], maps=half, reducers=half)]
        history.start(dataclasses.replace(model, id="large", steps=steps, finished=attempts[-1][0].finished))
        history.save_attempts("large", attempts)
    return "large"


def page_seconds(pages: dict[str, str], rounds: int) -> dict[str, float]:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        raise BenchmarkError("needs chromium on PATH")
    worst = dict.fromkeys(pages, 0.0)
    with subprocess.Popen([sys.executable, "-m", "howdah", "ui"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium, args=QUIET.split()).new_page()
                page.goto(f"{url}static/icon.svg")  # Starting a renderer is no part of a page's time.
                for name in [*pages] * rounds:
                    if not page.goto(url + pages[name]).ok:
                        raise BenchmarkError(f"{name}: {page.inner_text('body')}")
                    loaded = page.wait_for_function("performance.getEntriesByType('navigation')[0].loadEventEnd")
                    worst[name] = max(worst[name], loaded.json_value() / 1000)
        finally:
            server.terminate()
    return worst


def recording_seconds(rounds: int) -> float:
    def nobody(notice: object) -> RunObserver:
        return RunObserver()

    def unrecorded() -> float:
        with mock.patch.object(sys.modules["howdah.driver.run"], "Recorder", nobody):
            return small_job()

    pairs = rounds * PAIRS_A_ROUND
    with History() as history:
        before = history.count("succeeded")
        differences = [small_job() - unrecorded() for _ in range(pairs)]
        if history.count("succeeded") != before + pairs:
            raise BenchmarkError("the history did not gain exactly one run from each pair")
    return statistics.median(differences)


def import_seconds(rounds: int) -> float:
    def once() -> float:
        command = [sys.executable, "-X", "importtime", "-c", "import howdah.driver.run"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        own = re.findall(rf"^import time: +(\d+) \|.*\| +(?:{RECORDER_MODULES})$", listing, re.MULTILINE)
        if not own:
            raise BenchmarkError("the recorder's modules were not among the imports")
        return sum(int(found[0]) for found in own) / 1e6

    return statistics.median(once() for _ in range(rounds))
