import random
import re
import textwrap

import pytest
from support import EXAMPLES, write

PRICES = "".join(
    f"k{rng.randrange(40)},{rng.randrange(-9999, 9999) / 100}\n" for rng in [random.Random(5)] for _ in range(400)
)
# These are run by loops of their own.
DRIVEN = {"pagerank": "howdah.chain(FirstSpread, Spread, Report)", "kmeans": "Recentre(centres=[[0] * 4, [40] * 4])"}
PARSE = """
def map(self, offset, line):
    key, value = line.split(",")
    yield key, float(value)
"""


def job(*bodies):
    body = textwrap.indent("\n".join(map(textwrap.dedent, bodies)), "    ")
    return write("job.py", f"import random\nimport howdah\nimport polars as pl\nclass J(howdah.Job):\n{body}")


@pytest.mark.parametrize("example", sorted(EXAMPLES.rglob("*.py")), ids=lambda path: str(path.relative_to(EXAMPLES)))
def test_every_example_passes(here, example):
    data = re.search(r"python \S+ (\S+)", example.read_text(encoding="utf-8"))[1]
    job = example
    if example.stem in DRIVEN:
        job = f"{write('driven.py', f'{example.read_text()}job = {DRIVEN[example.stem]}')}:job"
    assert "one answer every time" in here("check", job, example.parent / data).out


def test_an_average_as_its_own_combiner(here):
    job(PARSE, "def reduce(self, key, values):\n    yield key, sum(values) / len(values)\ncombine = reduce")
    out = here("check", "job.py", write("in", "a,1\nb,7\na,2\na,6\n"), status=1).out
    assert "The first key that differs is 'a'." in out
    assert "no combiner: 3.0" in " ".join(out.split())
    assert "splits: 2.5" in " ".join(out.split())
    assert "Cause: The result depends on the combiner" in out


@pytest.mark.parametrize(
    "methods",
    [
        "def reduce(self, key, values):\n    yield key, len(values)\ncombine = reduce",
        "combine = reduce = pl.col('value').mean()",
        "def combine(self, key, values):\n    yield key, (sum(values), len(values))\n"
        "def reduce(self, key, values):\n    yield key, sum(total for total, _ in values)",
    ],
    ids=["len", "expression", "needed"],
)
def test_other_wrong_combiners(here, methods):
    job(PARSE, methods)
    assert "depends on the combiner" in here("check", "job.py", write("in", PRICES), status=1).out


def test_a_header_skipped_by_first_record_state(here):
    job("""
        is_first = True
        def map(self, offset, line):
            if not self.is_first:
                yield line, 1
            self.is_first = False
        reduce = howdah.Sum
    """)
    out = here("check", "job.py", write("in", "header\na\nb\n"), status=1).out
    assert "differs is 'a'" in out
    assert "nothing" in out
    assert "divided between map tasks" in out


def test_a_header_skipped_by_offset_passes_on_several_files(here):
    job("def map(self, offset, line):\n    if offset:\n        yield int(line), None")
    here("check", "job.py", write("a", "n\n1\n2\n"), write("b", "n\n3\n"))


def test_two_answers_in_a_later_step(here):
    file = job(PARSE)
    file.write_text(
        file.read_text() + "class K(howdah.Job):\n    def map(self, key, value):\n"
        "        self.write('noise', key, random.random())\nboth = howdah.chain(J, K)\n"
    )
    out = here("check", "job.py", write("in", PRICES), status=1).out
    assert "Checking K on 400 records" in out
    assert "in the output noise" in out
    assert "two answers on two runs" in out


@pytest.mark.parametrize("result", ["total", "round(total / count, 2)", "f'{total} in all'"])
def test_rounding_is_no_finding(here, result):
    job(f"""
        def map(self, offset, line):
            key, value = line.split(",")
            yield key, (float(value), 1)
        def combine(self, key, values):
            yield key, tuple(map(sum, zip(*values)))
        def reduce(self, key, values):
            total, count = map(sum, zip(*values))
            yield key, {result}
    """)
    here("check", "job.py", write("in", PRICES + "z,0.1\nz,0.2\nz,0.7\nz,-0.3\nz,-0.7\n"))


@pytest.mark.parametrize(
    ("reducers", "status", "said"),
    [('"auto"', 1, "number of reducers"), ("None", 0, "needs one reducer"), ("1", 0, "")],
)
def test_a_reducer_that_ranks(here, reducers, status, said):
    job(
        PARSE,
        f"reducers = {reducers}\nrank = 0\ndef reduce(self, key, _):\n    self.rank += 1\n    yield key, self.rank",
    )
    out = here("check", "job.py", write("in", PRICES), status=status).out
    assert said in out
    assert ("3 reducers" in out) == (reducers != "1")


def test_the_sample_is_bounded_and_an_empty_one_proves_nothing(here):
    job(PARSE)
    assert "on 20,000 records" in here("check", "job.py", write("in", "a,1\n" * 30_000)).out
    assert "on 7 records" in here("check", "job.py", "in", "--limit", 7).out
    assert "no records" in here("check", "job.py", write("empty", ""), status=2).err
    here("check", "job.py", write("mixed", b"a,1\n\xff\n" + b"b,2\n" * 9), "--max-bad-records", 1)
    assert "bad:1" in here("check", "job.py", write("bad", "x\n"), status=1).err
