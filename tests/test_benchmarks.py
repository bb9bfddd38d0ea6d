"""The benchmark harness, with one-line programs for contenders: its checks must be able to fail."""

import gzip
import json
import sys
from collections import Counter

import psutil
import pytest

from benchmarks import BenchmarkError, generate, outputs
from benchmarks.measure import Bench, Contender, Timing
from benchmarks.process import Run
from benchmarks.report import Report
from benchmarks.suites import memory, workloads


def parts(folder, *texts):
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / f"part-{number}").write_text(text, encoding="utf-8")
    return folder


def writer(name, text="a\n", first="pass", **options):
    code = f"import os, sys, time; {first}; os.mkdir(sys.argv[1]); open(sys.argv[1] + '/part', 'w').write({text!r})"
    return Contender(name, lambda output: [sys.executable, "-c", code, output], **options)


def test_order_parts_gzip_and_hidden_files_make_no_difference(tmp_path, monkeypatch):
    expected = outputs.any_order(parts(tmp_path / "one", "a\t1\né\t2\nc\t3\n"))
    other = parts(tmp_path / "other", "c\t3\n", "")
    (other / "part-2.gz").write_bytes(gzip.compress("é\t2\na\t1\n".encode()))
    (other / "_SUCCESS").write_text("part-0\n")
    (other / ".part-0.crc").write_bytes(b"\xff")
    monkeypatch.setattr(outputs, "BLOCK_BYTES", 1)
    assert outputs.any_order(other) == expected
    assert expected.lines == 3


@pytest.mark.parametrize("wrong", ["a\na\nc\n", "a\nb\n", "a\nb\nb\n", "a\na\nb \n", "a\na\n\nb\n", ""])
def test_a_different_output_fails_the_race(tmp_path, wrong):
    with pytest.raises(BenchmarkError, match="wrong differs from right"):
        Bench(tmp_path).race("job", [writer("right", "a\na\nb\n"), writer("wrong", wrong)])


@pytest.mark.parametrize("texts", [["a\t1\nb\t2\n"], ["a\t9\nb\t1\n", "", "c\t2\n"], ["a\t9\nb\n"]])
def test_the_sort_must_descend_within_and_across_parts(tmp_path, texts):
    assert outputs.descending_order(parts(tmp_path / "good", "a\t10\nb\t9\n", "c\t9\nd\t-1\n")).lines == 4
    with pytest.raises(BenchmarkError, match="descending"):
        outputs.descending_order(parts(tmp_path / "bad", *texts))


def test_a_failed_command_shows_its_log(tmp_path):
    with pytest.raises(BenchmarkError, match="status 1:\nBROKEN"):
        Bench(tmp_path).race("job", [writer("bad", first="sys.exit('broken'.upper())")])


def test_a_slow_peer_is_cut_off_and_sits_out_later_rounds(tmp_path):
    fast = writer("fast", peer=True)
    slow = writer("slow", first="time.sleep(60)", peer=True, may_cut_off=True)
    before = set(psutil.Process().children())
    timings = Bench(tmp_path, rounds=2).race("job", [fast, slow])
    assert [run.cut_off for run in timings["fast"].runs] == [False, False]
    assert [run.cut_off for run in timings["slow"].runs] == [True]
    assert str(timings["slow"]).startswith("> ")
    assert set(psutil.Process().children()) <= before
    assert not list(tmp_path.iterdir())


def test_the_peak_includes_child_processes(tmp_path):
    child = "import time; held = b'x' * (100 << 20); time.sleep(0.5)"
    parent = writer("parent", first=f"import subprocess; subprocess.run([sys.executable, '-c', {child!r}])")
    assert Bench(tmp_path, rounds=1).race("job", [parent], watch_memory=True)["parent"].peak_bytes > 100 << 20


def test_the_memory_suites_answers_match_plain_python(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "PIECE_MB", 0.03)
    monkeypatch.setattr(outputs, "BLOCK_BYTES", 5000)
    source = Bench(tmp_path).input("hotkey", 0.05)
    counts, lengths = Counter(), Counter()
    for path in source.iterdir():
        for site, page in map(str.split, path.read_text(encoding="utf-8").splitlines()):
            counts[site] += 1
            lengths[site] += len(page)
    text = "".join(f"{site}\t{counts[site]}\t{lengths[site]}\n" for site in counts)
    assert memory.hotkey_answer(source) == outputs.any_order(parts(tmp_path / "totals", text))
    assert counts["site0"] / counts.total() == pytest.approx(0.9, abs=0.03)
    assert sum(path.stat().st_size for path in source.iterdir()) == pytest.approx(50_000, rel=0.1)
    ordered = outputs.descending_order(parts(tmp_path / "sorted", "b\t2\na\t1\n"))
    assert memory.sort_answer(parts(tmp_path / "unsorted", "a 1\nb 2\n")) == ordered


def test_goals_are_judged_from_the_finished_runs(tmp_path, capsys):
    def ratios(hadoop, dask):
        runs = {"Howdah": [Run(9.0), Run(1.0)], "Hadoop": [Run(hadoop)], "Dask": [dask], "Polars": [Run(0.1)]}
        return workloads.ratios({name: Timing(runs[name]) for name in runs})

    results = {
        "sort": ratios(2.0, Run(0.5, cut_off=True)),
        "join": ratios(8.0, Run(1.5)),
        workloads.SMALL: ratios(7.5, Run(0.2)),
    }
    report = Report("command", tmp_path / "results.json")
    report.table("Workload", workloads.TO_HADOOP)
    workloads.conclude(report, results)
    goals = json.loads((tmp_path / "results.json").read_text())["goals"]
    verdicts = [(goal["measured"], goal["met"]) for goal in goals]
    assert verdicts == [("1.50x at worst (join)", False), ("4.00x", True), ("7.50x", True)]
    assert "| Geometric mean, without 1 KB | 4.00x |" in capsys.readouterr().out
