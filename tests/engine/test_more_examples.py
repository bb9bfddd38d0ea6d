"""The jobs of examples/more agree with the benchmark's plain loops."""

import sys

import pytest
from support import EXAMPLES, ROOT, cli, text_of

from benchmarks.generate import generate
from benchmarks.suites.more import JOBS


@pytest.mark.parametrize("name", JOBS)
def test_example_agrees_with_a_plain_loop(name, tmp_path):
    generate(JOBS[name], tmp_path / "in", mb=0.05, seed=2)
    table = []
    if name == "map_join":
        generate("products", tmp_path / "table", mb=1, seed=2)
        table = [tmp_path / "table/input-0.txt"]
    python = {"command": [sys.executable], "cwd": tmp_path}
    cli(EXAMPLES / f"more/{name}.py", "in", "ours", *(f"--products={file}" for file in table), **python)
    cli(ROOT / "benchmarks/peers/more_jobs.py", "loop", name, "in", "theirs", *table, **python)
    ours, theirs = (text_of(tmp_path / folder).splitlines() for folder in ("ours", "theirs"))
    assert ours
    assert ours == theirs if name in ("top", "terasort", "map_join") else sorted(ours) == sorted(theirs)
