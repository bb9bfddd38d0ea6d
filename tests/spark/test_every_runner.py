"""Every example gives the same bytes on all four runners."""

import sys

import pytest
from support import EXAMPLES, ROOT, cli, parts
from yarn_support import comparable, local

from howdah.job.finding import find_job

pytestmark = pytest.mark.matrix
NAMES = sorted(str(file.relative_to(EXAMPLES)) for pattern in ("*.py", "batch/*.py") for file in EXAMPLES.glob(pattern))
FIXTURES = {"local": [], "spark": ["context", "master"], "yarn": ["yarn_home"]}
SPLIT = "mapreduce.input.fileinputformat.split.maxsize"


@pytest.mark.parametrize("runner", FIXTURES)
@pytest.mark.parametrize("name", NAMES)
def test_example_equals_inline(name, runner, request, tmp_path):
    for fixture in FIXTURES[runner]:
        request.getfixturevalue(fixture)
    generate = [sys.executable, ROOT / "benchmarks/generate.py"]
    cli((EXAMPLES / name).stem, tmp_path / "in", "--mb", 0.1, command=generate)
    job, source = find_job(str(EXAMPLES / name))(), local(tmp_path / "in")

    expected = job.run(source, local(tmp_path / "inline"), runner="inline", reducers=2)
    found = job.run(source, local(tmp_path / runner), runner=runner, reducers=2, conf={SPLIT: 65536})
    assert parts(tmp_path / runner) == parts(tmp_path / "inline")
    assert len(parts(tmp_path / runner)) == 2
    assert comparable(found.counters) == comparable(expected.counters)
