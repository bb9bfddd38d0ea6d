"""The engine against a naive model, over random jobs, types, split sizes, workers and buffers."""

import copy
import random
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cmp_to_key

import pytest
from support import FRAMEWORK, parts, write

import howdah


@dataclass
class Point:
    x: float
    tags: list


def text(r):
    return "".join(r.choices(["a", "b", "é", "\0", "日", "😀", "long-enough-to-leave-a-view"], k=r.randrange(4)))


def sometimes(rare, usual, chance=0.1):
    return lambda r: rare(r) if r.random() < chance else usual(r)


def small(r):
    return r.randrange(-4, 12)


def none(r):
    return None


KEYS = [
    text,
    small,
    lambda r: r.randrange(-(2**63), 2**63),
    lambda r: text(r).encode(),
    lambda r: r.choice([0.0, -0.0, 1.5, -2.25, float("inf"), -1e300, 5e-324]),
    lambda r: r.random() < 0.5,
    lambda r: date(r.choice([1, 1969, 2027, 9999]), 1, r.randrange(1, 5)),
    lambda r: datetime(r.choice([1, 1969, 2027, 9999]), 1, 2, r.randrange(3), microsecond=r.randrange(2)),
    lambda r: datetime(2027, 1, 1, r.randrange(3), tzinfo=r.choice([UTC, timezone(timedelta(hours=1))])),
    lambda r: time(r.randrange(5)),
    lambda r: timedelta(days=small(r)),
    sometimes(lambda r: small(r) * 10**30, small, 0.02),
    sometimes(lambda r: "\ud800" + text(r), text, 0.02),
    sometimes(none, text),
    sometimes(none, small, 0.9),
    lambda r: (text(r), small(r)),
    lambda r: (small(r), small(r)),
    lambda r: (sometimes(none, small)(r), (text(r), sometimes(none, small)(r))),
    lambda r: tuple(small(r) % 3 for _ in range(r.randrange(4))),
    lambda r: ("doc", small(r)) if r.random() < 0.5 else ("word", text(r)),
    sometimes(none, lambda r: (small(r), text(r))),
    sometimes(text, lambda r: "hot", 0.1),
]
SORTABLE_VALUES = [*KEYS, lambda r: r.choice([1, 1.0, 2.5, -3, 10**20])]
VALUES = [
    *SORTABLE_VALUES,
    lambda r: r.choice([1, True, 1.0, "1", b"1", None, (1,), [1], (1, 2), ((1,), 2)]),
    lambda r: {"k": [small(r)]},
    lambda r: Point(r.random(), [text(r)]),
    lambda r: ("C", text(r)) if r.random() < 0.3 else ("O", small(r)),
    lambda r: float("nan"),
]


def compare(a, b):
    if a is None or b is None:
        return (a is not None) - (b is not None)
    if isinstance(a, tuple):
        return next(filter(None, map(compare, a, b)), len(a) - len(b))
    return (a > b) - (a < b)


def ordering(descending):
    if isinstance(descending, bool):
        return cmp_to_key(lambda a, b: -compare(a, b) if descending else compare(a, b))
    signs = [-1 if flag else 1 for flag in descending]
    return cmp_to_key(lambda a, b: next(filter(None, map(int.__mul__, signs, map(compare, a, b))), 0))


def model(job, lines):
    groups = {}
    for line in lines:
        for key, value in job.map(None, line):
            groups.setdefault(key, []).append(copy.deepcopy(value))
    for key in sorted(groups, key=ordering(job.descending)):
        values = groups[key]
        if job.sort_values:
            values.sort(key=ordering(job.sort_values == "descending"))
        yield from job.reduce(key, tuple(values))


class RandomJob(howdah.Job):
    output_format = "records"

    def map(self, offset, line):
        r = random.Random(line)
        for _ in range(r.randrange(6)):
            yield KEYS[self.key_kind](r), VALUES[self.value_kind](r)

    def reduce(self, key, values):
        yield key, list(values)


class Ends(RandomJob):
    """The first two values and the last two: associative, and sensitive to order."""

    def combine(self, key, values):
        for value in values if len(values) <= 4 else (*values[:2], *values[-2:]):
            yield key, value

    def reduce(self, key, values):
        yield key, [value for _, value in self.combine(key, values)]


def random_job(r, seed):
    job = r.choice([RandomJob, RandomJob, Ends])()
    job.key_kind = seed % len(KEYS)
    if type(job) is RandomJob:
        job.sort_values = r.choice([False, True, "descending"])
    job.value_kind = r.randrange(len(SORTABLE_VALUES if job.sort_values else VALUES))
    job.descending = r.choice([True, False, *([(True, False), (False, True)] if 15 <= job.key_kind <= 17 else [])])
    job.reducers = r.choice([1, 2, 3])
    job.total_order = r.random() < 0.5
    return job


def random_settings(r):
    return {
        "mapreduce.input.fileinputformat.split.maxsize": r.choice([60, 300, 10**6]),
        "howdah.shuffle.buffer.bytes": r.choice([600, 3000, 40_000, 10**7]),
    }


@pytest.mark.parametrize("seed", range(110))
def test_engine_agrees_with_the_model(seed, tmp_path):
    r = random.Random(seed)
    job = random_job(r, seed)
    lines = [str(r.randrange(10**6)) for _ in range(r.choice([1, 30, 90]))]
    cut = r.randrange(len(lines))
    write(tmp_path / "in/a", "".join(f"{line}\n" for line in lines[:cut]))
    write(tmp_path / "in/b", "\r\n".join(lines[cut:]))
    where = {"workers": r.choice([1, 2, 3])} if seed % 10 == 0 else {"runner": "inline"}

    result = job.run(tmp_path / "in", tmp_path / "one", conf=random_settings(r), **where)
    job.run(tmp_path / "in", tmp_path / "two", runner="inline")

    expected, actual = list(model(job, lines)), list(result)
    if job.reducers > 1 and not job.total_order:
        actual.sort(key=lambda pair: ordering(job.descending)(pair[0]))
    assert repr(actual) == repr(expected)  # Unlike ==, this tells 1 from 1.0 and True, and 0.0 from -0.0.
    assert result.counters[FRAMEWORK]["Map input records"] == len(lines)
    assert result.counters[FRAMEWORK]["Reduce input groups"] == len(expected)
    assert parts(tmp_path / "one") == parts(tmp_path / "two")
