"""Every example gives the same bytes on all four runners."""

import functools

import pytest
from support import EXAMPLES, parts
from yarn_support import comparable, local

import howdah
from benchmarks.generate import generate
from benchmarks.suites.more import DRIVERS, JOBS
from howdah.job.finding import find_job
from howdah.plan.modules import import_job_file

pytestmark = pytest.mark.matrix
NAMES = sorted(file.relative_to(EXAMPLES).as_posix() for file in EXAMPLES.rglob("*.py"))
FIXTURES = {"local": [], "spark": ["context", "master"], "yarn": ["yarn_home"]}
SPLIT = "mapreduce.input.fileinputformat.split.maxsize"


def run(file, folder, runner, **settings):
    """Returns the counters, except for a driver loop."""
    paths = local(folder / "in"), local(folder / runner)
    if file.stem in DRIVERS:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(howdah.Job, "run", functools.partialmethod(howdah.Job.run, runner=runner, **settings))
            return import_job_file(file).main(*paths, rounds=2)
    job = howdah.chain(find_job(str(file)))
    if file.stem == "map_join":
        generate("products", table := folder / f"{runner}-table", mb=1, seed=1)
        return comparable(job(products=local(table / "input-0.txt")).run(*paths, runner=runner, **settings).counters)
    return comparable(job().run(*paths, runner=runner, reducers=2, **settings).counters)


@pytest.mark.parametrize("runner", FIXTURES)
@pytest.mark.parametrize("name", NAMES)
def test_example_equals_inline(name, runner, request, tmp_path):
    for fixture in FIXTURES[runner]:
        request.getfixturevalue(fixture)
    file = EXAMPLES / name
    generate(JOBS.get(file.stem, file.stem), tmp_path / "in", mb=0.1, seed=1)

    expected = run(file, tmp_path, "inline")
    assert run(file, tmp_path, runner, conf={SPLIT: 65536}) == expected
    ours, inline = (list(parts(tmp_path / folder).values()) for folder in (runner, "inline"))
    assert all(inline)
    is_map_only = file.stem in ("map_join", "pagerank")
    assert b"".join(ours) == b"".join(inline) if is_map_only else ours == inline
