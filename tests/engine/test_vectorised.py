"""Vectorised forms give what the per-record forms give."""

import heapq
import math
import random
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from support import FRAMEWORK, write

import howdah

NUMBERS = [
    lambda r: r.randrange(-5, 50),
    lambda r: r.randrange(2**62, 2**63),
    lambda r: r.choice([1, 10**30]),
    lambda r: r.uniform(-1, 1) * 10 ** r.randrange(-20, 20),
    lambda r: r.choice([r.random(), r.randrange(9)]),
    lambda r: Decimal(r.randrange(500)) / 100,
]
ORDERED = [*NUMBERS, lambda r: "abc"[: r.randrange(4)], lambda r: (r.randrange(4), "xy"[r.randrange(2)])]
HASHABLE = [*ORDERED, lambda r: r.choice([None, "a", "b"]), lambda r: frozenset({r.randrange(5)})]


def exact_sum(values):
    return math.fsum(values) if any(isinstance(value, float) for value in values) else sum(values)


REDUCERS = [
    (howdah.Sum, NUMBERS, lambda values: [exact_sum(values)]),
    (howdah.Mean(), NUMBERS, lambda values: [exact_sum(values) / len(values)]),
    (howdah.Count, HASHABLE, lambda values: [len(values)]),
    (howdah.CountDistinct, HASHABLE, lambda values: [len(set(values))]),
    (howdah.Min, ORDERED, lambda values: [min(values)]),
    (howdah.Max, ORDERED, lambda values: [max(values)]),
    (howdah.Top(3), ORDERED, lambda values: heapq.nlargest(3, values)),
]


def run(job, tmp_path, lines, buffer=10**7, **settings):
    conf = {"howdah.shuffle.buffer.bytes": buffer, "mapred.max.split.size": 2000}
    return job.run(write(tmp_path / "in", "\n".join(map(str, lines))), runner="inline", conf=conf, **settings)


@pytest.mark.parametrize(
    ("reducer", "make", "model"), [(reducer, make, model) for reducer, kinds, model in REDUCERS for make in kinds]
)
def test_one_word_reducer_agrees_with_python(reducer, make, model, tmp_path):
    r = random.Random(7)
    pairs = [(r.choice([None, "hot", "hot", "hot", f"k{r.randrange(20)}"]), make(r)) for _ in range(700)]
    job = type("Uses", (howdah.Job,), {"reduce": reducer, "map": lambda self, offset, line: [pairs[int(line)]]})()
    keys = sorted({key for key, _ in pairs}, key=lambda key: key or "")
    expected = [(key, value) for key in keys for value in model([value for other, value in pairs if other == key])]
    for buffer in (2000, 10**7):
        assert repr(list(run(job, tmp_path, range(700), buffer))) == repr(expected)


def test_one_word_reducer_combines_by_itself(tmp_path):
    class Average(howdah.Job):
        reduce = howdah.Mean

        def map(self, offset, line):
            yield "mean", int(line)

    result = run(Average(), tmp_path, range(1, 21))
    assert (list(result), result.counters[FRAMEWORK]["Reduce input records"]) == ([("mean", 10.5)], 1)


@pytest.mark.parametrize(("value", "problem"), [(None, "is None"), ("1", "a str is not a number")])
def test_sum_refuses_what_python_refuses(value, problem, tmp_path):
    job = type("Sums", (howdah.Job,), {"reduce": howdah.Sum, "map": lambda self, offset, line: [("k", value)]})()
    with pytest.raises(howdah.JobFailed, match=f"cannot reduce the key 'k': .*{problem}"):
        run(job, tmp_path, [1])


class Numbers(howdah.Job):
    def map_batch(self, frame):
        number = pl.col("line").cast(int)
        return frame.lazy().select(parity=pl.when(number > 0).then(number % 2), number=number, large=number + 2**62)


@pytest.mark.parametrize("buffer", [3000, 10**7])
def test_expressions_lose_neither_nulls_nor_digits(buffer, tmp_path):
    class Sums(Numbers):
        reduce = [pl.col("large").sum(), pl.col("number").max(), pl.col("parity").first(), pl.len()]

    expected = [(None, [0]), (0, range(2, 900, 2)), (1, range(1, 900, 2))]
    assert list(run(Sums(), tmp_path, range(900), buffer)) == [
        (key, (sum(group) + len(group) * 2**62, max(group), key, len(group))) for key, group in expected
    ]


def test_forms_mix_freely(tmp_path):
    class FramesThenRecords(Numbers):
        combine = [pl.col("number").sum(), pl.col("large").min()]

        def reduce(self, parity, values):
            yield parity, sum(number for number, _ in values)

    class RecordsThenExpressions(howdah.Job):
        combine = pl.col("value").unique()
        reduce = pl.col("value").unique().sort()

        def map(self, offset, line):
            yield (date(2027, 1, 1), "day"), int(line) % 3

    assert list(run(FramesThenRecords(), tmp_path, range(5))) == [(None, 0), (0, 6), (1, 4)]
    assert list(run(RecordsThenExpressions(), tmp_path, range(900))) == [((date(2027, 1, 1), "day"), [0, 1, 2])]


def test_struct_keys_and_list_values(tmp_path):
    class Nested(howdah.Job):
        def map_batch(self, frame):
            yield frame.select(parts=pl.col("line").str.split("-"), key=pl.struct(size=pl.col("line").str.len_chars()))

        def reduce_batch(self, frame):
            return frame.select(pl.col("key").struct.field("size"), pl.col("parts").list.last())

    assert list(run(Nested(), tmp_path, ["ab-c", "d-e"])) == [(3, "e"), (4, "c")]


def test_failure_names_the_file_and_the_lines(tmp_path):
    with pytest.raises(howdah.JobFailed) as caught:
        run(Numbers(), tmp_path, [*range(100, 700), "x"])
    assert "failed in map_batch" in str(caught.value)
    assert f"{tmp_path / 'in'}:501" in str(caught.value)
    assert "lines 501 to 601" in str(caught.value)


def test_text_that_starts_like_a_compressed_file_is_text(tmp_path):
    job = type("Copies", (howdah.Job,), {"map_batch": lambda self, frame: frame})()
    assert list(run(job, tmp_path, ["x^2", "", "y"])) == [(0, "x^2"), (4, ""), (5, "y")]
