import dataclasses
import os
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from support import EXAMPLES, FRAMEWORK, WordCount, write

import howdah
from howdah import testing
from howdah.testing import run_combine, run_job, run_map, run_reduce


@dataclasses.dataclass
class Point:
    x: int


class Tally(howdah.Job):
    least = howdah.Option(1)
    sort_values = True

    def map_setup(self):
        self.seen = 0

    def map(self, key, value):
        self.seen += 1
        self.count("lines", "seen")
        yield key, value

    def map_cleanup(self):
        yield "seen", self.seen

    def reduce(self, key, values):
        self.write("log/keys", key, None)
        if len(values) >= self.least:
            yield key, list(values)


def test_a_mapper_a_combiner_a_reducer_and_a_job():
    assert run_map(WordCount, ["b a", "b"]) == [("b", 1), ("a", 1), ("b", 1)]
    assert run_combine(WordCount, "b", [1, 2]) == [("b", 3)]
    assert run_reduce(WordCount, "b", [1, 2]) == [("b", 3)]
    assert run_job(WordCount, "b a\nb") == [("a", 1), ("b", 2)]
    assert run_job(WordCount, []) == []
    assert os.listdir(os.environ["HOWDAH_HOME"]) == []


def test_pairs_keep_their_types_and_hooks_and_counters_work():
    output = run_map(Tally, [(date(2020, 1, 2), Point(1)), (1, (True, 1.0))])
    assert repr(output) == repr([(date(2020, 1, 2), Point(1)), (1, (True, 1.0)), ("seen", 2)])
    assert output.counters["lines"]["seen"] == output.counters[FRAMEWORK]["Map input records"] == 2


def test_options_secondary_sort_and_named_outputs():
    assert run_reduce(Tally, "k", [3, 1, 2]) == [("k", [1, 2, 3])]
    output = run_reduce(Tally(least=4), "k", [3, 1, 2])
    assert (output, output.named) == ([], {"log/keys": [("k", None)]})


def test_lines_have_their_offsets_and_settings_and_side_files_arrive(tmp_path):
    class Tagged(howdah.Job):
        def map(self, offset, line):
            yield offset, self.conf["tag"] + Path("extra.txt").read_text() + line

    extra = write(tmp_path / "extra.txt", "+")
    assert run_map(Tagged, ["é", "b"], conf={"tag": "t"}, files=extra) == [(0, "t+é"), (3, "t+b")]


def test_named_inputs_and_chains():
    class Join(howdah.Job):
        inputs = {"left": howdah.Input(lambda _, line: [(line, "L")]), "right": howdah.Input(lambda k, v: [(k, v)])}

        def reduce(self, key, values):
            self.count("join", "keys")
            yield key, "".join(values)

    class Share(howdah.Job):
        def map(self, key, value):
            yield value, self.previous.counters["join"]["keys"]

    records = {"right": [("a", "R")], "left": ["a", "b"]}
    assert run_job(howdah.chain(Join, Share), records) == [("LR", 2), ("L", 2)]
    with pytest.raises(howdah.UsageError, match="with the keys left, right"):
        run_job(Join, ["a"])


def test_vectorised_jobs():
    class Lengths(howdah.Job):
        def map_batch(self, frame):
            return frame.select(key=pl.col("line").str.head(1), value=pl.col("line").str.len_chars())

        combine = reduce = pl.col("value").sum()

    assert run_map(Lengths, ["ab", "a"]) == [("a", 2), ("a", 1)]
    assert run_combine(Lengths, "a", [2, 1]) == run_reduce(Lengths, "a", [2, 1]) == [("a", 3)]
    counting = testing.load(EXAMPLES / "batch" / "wordcount.py", "WordCount")
    assert run_job(counting, ["a b a"]) == [("a", 2), ("b", 1)]
    assert run_reduce(counting, "a", [None, None]) == [("a", 2)]


def test_differences_are_told_by_key():
    output = run_job(WordCount, ["a b a"])
    output.expect({"b": 1, "a": 2}, counters={FRAMEWORK: {"Map input records": 1}})
    with pytest.raises(AssertionError) as raised:
        output.expect({"a": 3, "c": 1}, counters={"mine": {"bad": 1}})
    assert str(raised.value).splitlines()[1:] == [
        "  key 'a': expected 3, got 2",
        "  key 'c': expected 1, got nothing",
        "  key 'b': expected nothing, got 1",
        "  counter mine / bad: expected 1, got 0",
    ]
    with pytest.raises(AssertionError, match=r"order differs: pair 1 is \('a', 2\)"):
        output.expect([("b", 1), ("a", 2)])


def test_a_failure_names_the_record_and_keeps_the_exception():
    class Numbers(howdah.Job):
        def map(self, offset, line):
            yield int(line), None

    with pytest.raises(howdah.JobFailed, match="<records>:2") as raised:
        run_job(Numbers, ["1", "x"])
    assert isinstance(raised.value.__cause__, ValueError)
    assert raised.value.__cause__.__traceback__.tb_frame.f_code.co_name == "map"


def test_one_job_can_be_several_steps_of_a_chain():
    class Double(howdah.Job):
        input_format = "key-value"

        def map(self, key, value):
            yield key, int(value) * 2

    assert run_job(howdah.chain(*[Double()] * 2), ["a\t1"]) == [("a", 4)]
