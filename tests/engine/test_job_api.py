"""What a job can declare, and what it is promised."""

import collections
import enum
import threading
import zipfile
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pytest
from support import FRAMEWORK, WordCount, parts, text_of, write

import howdah

TINY_SPLITS = {"mapreduce.input.fileinputformat.split.maxsize": 4}
TINY_BUFFER = {"howdah.shuffle.buffer.bytes": 20_000}


class Yields(howdah.Job):
    pairs = howdah.Option(())

    def map(self, offset, line):
        yield from self.pairs

    def reduce(self, key, values):
        yield key, list(values)


class Cell(NamedTuple):
    row: int
    column: int


class Colour(enum.StrEnum):
    RED = "red"


@pytest.fixture
def line(tmp_path):
    return write(tmp_path / "line", "x\n")


@pytest.fixture
def words(tmp_path):
    return write(tmp_path / "words", "b a\nc a\nd b\na e\n")


def test_values_arrive_as_they_were_when_yielded(line):
    class Mutates(Yields):
        def map(self, offset, line):
            seen = []
            for number in range(3):
                seen.append(number)
                yield "k", (number, seen)

    assert list(Mutates().run(line)) == [("k", [(0, [0]), (1, [0, 1]), (2, [0, 1, 2])])]


def test_numpy_keys_count_as_pythons(line):
    pairs = [(np.int32(2), "a"), (2, "b"), (np.uint64(1), "c")]
    assert repr(list(Yields(pairs=pairs).run(line))) == "[(1, ['c']), (2, ['a', 'b'])]"
    pairs = [((np.str_("a"), np.float32(0.5), np.datetime64("2027-01-02T03:00:00.000000000")), 1)]
    assert repr(list(Yields(pairs=pairs).run(line))) == repr([(("a", 0.5, datetime(2027, 1, 2, 3)), [1])])


def test_named_tuples_and_enums_keep_their_types_as_keys(line):
    ((key, values),) = Yields(pairs=[(Cell(1, 2), Colour.RED), ((1, 2), "red")]).run(line, reducers=3)
    assert (key.column, list(map(type, values))) == (2, [Colour, str])


@pytest.mark.parametrize("count", [3, 30_000])
def test_values_are_a_sequence_at_every_size(count, line, tmp_path):
    class Inspects(howdah.Job):
        def map(self, offset, line):
            return (("k", number) for number in range(count))

        def reduce(self, key, values):
            expected = tuple(range(count))
            assert (sum(values), len(values), values[0], values[-1]) == (sum(expected), count, 0, count - 1)
            for part in (slice(1, None), slice(None, None, -7), slice(5, 2), slice(-2000, None, 3)):
                assert values[part] == expected[part]
            assert list(reversed(values)) == list(reversed(expected))
            assert list(zip(values, values[2:], strict=False))[-1] == (count - 3, count - 1)
            assert 2 in values
            assert not hasattr(values, "sort")
            with pytest.raises(IndexError):
                values[count]
            yield key, values

    result = Inspects().run(line, tmp_path / "out", conf=TINY_BUFFER)
    assert text_of(tmp_path / "out") == "\t".join(["k", *map(str, range(count))]) + "\n"
    assert (result.counters[FRAMEWORK]["Spilled Records"] > count) == (count > 3)
    assert list(Inspects().run(line, conf=TINY_BUFFER)) == [("k", tuple(range(count)))]


def test_sort_key_orders_but_does_not_merge(line):
    class IgnoresCase(Yields):
        def sort_key(self, key):
            return len(key) or 0.5, key.lower()

    pairs = [(key, 1) for key in ("b", "B", "aa", "", "a", "B")]
    assert list(IgnoresCase(pairs=pairs).run(line)) == [("", [1]), ("a", [1]), ("B", [1, 1]), ("b", [1]), ("aa", [1])]


@pytest.mark.parametrize("copies", [1, 900])
def test_secondary_sort(copies, line):
    values = [(10, "a"), (9, "b"), (-1, "c"), (9, "z"), (2, None), (2, "d")] * copies

    def sorted_by(**settings):
        job = type("Sorts", (Yields,), settings)(pairs=[("k", value) for value in values])
        return dict(job.run(line, conf=TINY_BUFFER))["k"]

    in_order = [(-1, "c"), (2, "d"), (2, None), (9, "z"), (9, "b"), (10, "a")]
    assert sorted_by(sort_values=("ascending", "descending")) == [value for value in in_order for _ in range(copies)]
    by_number = sorted(values, key=lambda value: value[0], reverse=True)
    assert sorted_by(sort_values="descending", value_sort_key=lambda self, value: value[0]) == by_number
    assert sorted_by(value_sort_key=lambda self, value: [-value[0]]) == by_number


def test_default_partitions_are_javas(line, tmp_path):
    expected = {"": 1, "a": 8, "hello": 3, "Hadoop": 6, "é": 1, "日本語": 5}
    for name, partitions in {"text": expected, "long": {-1: 7, 2**32 + 4: 4, 13: 3}}.items():
        Yields(pairs=[(key, 0) for key in partitions]).run(line, tmp_path / name, reducers=10)
        found = {
            row: int(file[-1]) for file, data in parts(tmp_path / name).items() for row in data.decode().splitlines()
        }
        assert found == {f"{key}\t[0]": number for key, number in partitions.items()}


def test_own_partitioning(line, tmp_path):
    class ByFirst(Yields):
        reducers = 3

        def partition_key(self, key):
            return key[0]

    class ByLast(Yields):
        reducers = 3

        def partition(self, key, reducers):
            return key[1] % reducers

    pairs = [((1, 2), 0), ((1, 0), 0), ((2, 0), 0)]
    ByFirst(pairs=pairs).run(line, tmp_path / "first")
    ByLast(pairs=pairs).run(line, tmp_path / "last")
    assert list(parts(tmp_path / "first").values()) == [b"", b"1\t0\t[0]\n1\t2\t[0]\n", b"2\t0\t[0]\n"]
    assert list(parts(tmp_path / "last").values()) == [b"1\t0\t[0]\n2\t0\t[0]\n", b"", b"1\t2\t[0]\n"]


def test_total_order_balances_parts_the_same_way_at_any_split_size(tmp_path):
    class Parse(howdah.Job):
        def map(self, offset, line):
            yield int(line), None

    class Order(howdah.Job):
        reducers = 4
        total_order = True

        def reduce(self, key, values):
            yield key, None

    numbers = np.random.default_rng(1).permutation(20_000).tolist()
    write(tmp_path / "in", "\n".join(map(str, numbers)))
    job = howdah.chain(Parse, Order)
    job.run(tmp_path / "in", tmp_path / "one", runner="inline")
    job.run(tmp_path / "in", tmp_path / "many", runner="inline", conf={"mapred.max.split.size": 9000})
    assert text_of(tmp_path / "one").split() == list(map(str, range(20_000)))
    assert all(4000 < part.count(b"\n") < 6000 for part in parts(tmp_path / "one").values())
    assert parts(tmp_path / "one") == parts(tmp_path / "many")


def test_map_only_job_keeps_input_order(words, tmp_path):
    result = howdah.Job().run(words, tmp_path / "out", runner="inline", conf=TINY_SPLITS)
    assert result.files == [f"part-m-0000{number}" for number in range(4)]
    assert text_of(tmp_path / "out") == "0\tb a\n4\tc a\n8\td b\n12\ta e\n"


@pytest.mark.parametrize("where", [{"runner": "inline"}, {"workers": 1}])
def test_each_task_has_its_own_copy_of_the_job(where, words):
    class Remembers(howdah.Job):
        seen = collections.Counter()
        lock = threading.Lock()

        def map_setup(self):
            self.count("tasks", "map")

        def map(self, offset, line):
            type(self).seen["lines"] += 1
            self.own.append(line)

        def map_cleanup(self):
            yield "lines", (self.seen["lines"], len(self.own))

        def reduce_setup(self):
            self.total = 0
            yield "first", self.task.id

        def reduce(self, key, values):
            self.total += len(values)
            yield key, set(values)

        def reduce_cleanup(self):
            yield "total", self.total

    if "workers" in where:
        del Remembers.lock  # A class that no import finds travels whole.
    Remembers.seen["lines"] = 10
    job = Remembers()
    job.own = []
    for _ in range(2):
        result = job.run(words, conf=TINY_SPLITS, **where)
        assert list(result) == [("first", "r_000000"), ("lines", {(11, 1)}), ("total", 4)]
        assert (result.counters["tasks"]["map"], result.counters["tasks"]["other"], result.counters["no"]["x"]) == (
            4,
            0,
            0,
        )
    assert (Remembers.seen["lines"], job.own) == (10, [])


def test_more_counters_than_hadoop_allows(line):
    class Counts(howdah.Job):
        def map(self, offset, line):
            for number in range(200):
                self.count("many", f"counter {number}", np.int64(number))

    assert Counts().run(line).counters["many"] == {f"counter {number}": number for number in range(200)}


def test_empty_input_still_runs_every_hook(tmp_path):
    class Total(WordCount):
        def reduce_cleanup(self):
            yield "end", 0

    (tmp_path / "empty").mkdir()
    assert list(Total().run(tmp_path / "empty")) == [("end", 0)]


@pytest.mark.parametrize("where", [{}, {"workers": 2}])
def test_side_files(where, words, tmp_path):
    class Filters(howdah.Job):
        stop = howdah.Option(file=True)
        files = ["../../examples/data/sort.txt"]

        def map_setup(self):
            with (
                open(self.stop) as stop,
                open("sort.txt") as declared,
                open("other") as extra,
                open("z/in.txt") as packed,
            ):
                yield None, (stop.read(), declared.readline(), extra.read(), packed.read())

        def map(self, offset, line):
            pass

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in.txt", "packed")
    extra, stop = write(tmp_path / "extra", "more"), write(tmp_path / "stop", "the")
    result = Filters(stop=stop).run(words, files=f"{extra}#other", archives=f"{tmp_path}/a.zip#z", **where)
    assert list(result) == [(None, ("the", "a 784\n", "more", "packed"))]


def test_chain_passes_types_options_and_counters(words, tmp_path):
    class Share(howdah.Job):
        least = howdah.Option(1)
        descending = True

        def map(self, word, count):
            if count >= self.least:
                yield count / self.previous.counters[FRAMEWORK]["Map output records"], word

        def reduce(self, share, words):
            yield share, list(words)

    result = howdah.chain(WordCount, Share)(least=2).run(words, tmp_path / "out")
    assert text_of(tmp_path / "out") == '0.375\t["a"]\n0.25\t["b"]\n'
    assert [counters[FRAMEWORK]["Map input records"] for counters in result.step_counters] == [4, 5]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "words"]


def test_records_are_recognised_as_input(line, tmp_path):
    pairs = [((1, "a"), [b"x", 10**30, {1: 2.0}])]
    Yields(pairs=pairs).run(line, tmp_path / "first", output_format="records")
    assert list(howdah.Job().run(tmp_path / "first")) == [((1, "a"), [[b"x", 10**30, {1: 2.0}]])]
    assert list(howdah.Job().run(Yields(pairs=[(1, 2)]).run(line))) == [(1, [2])]


@pytest.mark.parametrize(
    ("own", "conf", "flag", "expected"),
    [(None, 3, None, 3), (2, 3, None, 2), (2, None, 4, 2), ("auto", 3, None, 1), ("auto", None, 4, 4)],
)
def test_who_sets_the_reducers(own, conf, flag, expected, words, tmp_path):
    job = type("Sets", (WordCount,), {"reducers": own})()
    assert len(job.run(words, tmp_path / "out", conf={"mapred.reduce.tasks": conf}, reducers=flag).files) == expected
