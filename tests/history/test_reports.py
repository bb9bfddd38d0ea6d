import gzip
import random
import time

import psutil
import pytest
from support import WordCount, write

import howdah
from howdah import counters
from howdah.counters import Counters
from howdah.history import History, RunRecord, StepRecord, advice
from howdah.history.report import Report
from howdah.history.resources import ResourceUse, format_seconds


def latest():
    with History() as history:
        return Report.of(history, history.find())


def resources(runner, replicas=1, **sizes):
    totals = Counters()
    totals.add(counters.REDUCE_SHUFFLE_BYTES, 65)
    for scheme, (read, written) in sizes.items():
        totals.add(counters.bytes_read(scheme), read)
        totals.add(counters.bytes_written(scheme), written)
    step = StepRecord(1, "job", 1, 1, counters=totals, replicas=replicas)
    use = ResourceUse.of(RunRecord("id", "job", runner, "", 0, steps=[step]))
    return use.disk_bytes, use.network_bytes_estimate


def test_disk_and_network_follow_the_formulas():
    assert resources("yarn", hdfs=(115, 19), file=(65, 105096)) == (105295, 199)
    assert resources("yarn", replicas=3, hdfs=(115, 19), file=(65, 105096)) == (105333, 237)
    assert resources("local", file=(65, 105096)) == (105161, None)
    assert resources("local", hdfs=(115, 19), s3a=(1000, 1), file=(65, 0)) == (199, 1135)


def test_a_local_run_counts_its_own_bytes_and_has_no_heap_or_network(tmp_path):
    result = WordCount().run(write(tmp_path / "in", "a b\n"), tmp_path / "out")
    use, spilled = latest().resources, result.counters.value(counters.MAP_OUTPUT_MATERIALIZED_BYTES)
    assert use.disk_bytes > len("a b\n") + len("a\t1\nb\t1\n") + spilled > 12
    assert 1 << 20 < use.peak_physical_bytes <= use.peak_virtual_bytes
    assert (use.heap_bytes, use.network_bytes_estimate) == (None, None)


@pytest.mark.parametrize(("seconds", "text"), [(0.014, "0.01 s"), (59.99, "1 min 0 s"), (7260, "2 h 1 min")])
def test_times_read_naturally(seconds, text):
    assert format_seconds(seconds) == text


@pytest.fixture
def impatient(monkeypatch):
    """Real runs, with the time that is worth advice brought down to a test's."""
    monkeypatch.setattr(advice, "WORTHWHILE_SECONDS", 0.01)


def advice_on(topic):
    return " ".join(f"{found.finding} {found.change}" for found in latest().advice if found.topic == topic)


class Sizes(howdah.Job):
    def map(self, offset, line):
        for word in line.split():
            yield word, 1

    def reduce(self, word, ones):
        time.sleep(len(ones) / 300_000)
        yield word, sum(ones)


@pytest.fixture
def skewed(tmp_path):
    return write(tmp_path / "in", "hot hot hot a b c d e f hot\n" * 15_000)


def test_a_quick_job_gets_no_advice(tmp_path):
    Sizes().run(write(tmp_path / "in", "hot hot hot hot a b\n" * 100), reducers=3)
    assert latest().advice == []


def test_skew_names_its_key_and_a_missing_combiner_its_method(impatient, skewed, capsys):
    Sizes().run(skewed, reducers=7)
    assert "The keys behind it: 'hot' (40%)" in advice_on("Skew")
    assert "150,000 records were shuffled for only 7 keys" in advice_on("No combiner")
    assert not advice_on("One reducer") + advice_on("Spills") + advice_on("Unsplittable file")
    assert "combine = reduce" in capsys.readouterr().err


def test_a_job_that_follows_the_advice_gets_none(impatient, skewed):
    type("Combined", (Sizes,), {"combine": WordCount.reduce})().run(skewed, reducers=7)
    assert latest().advice == []


def test_one_slow_reducer_is_named_but_sorted_values_need_no_combiner(impatient, tmp_path):
    class Ordered(Sizes):
        sort_values = True

        def reduce_cleanup(self):
            time.sleep(time.time() - started)

    started = time.time()
    Ordered().run(write(tmp_path / "in", "a b c d e\n" * 25_000))
    assert "--reducers auto" in advice_on("One reducer")
    assert not advice_on("No combiner")


def test_a_large_gzip_file_is_named(impatient, tmp_path):
    text = "\n".join(random.Random(seed).randbytes(5000).hex() for seed in range(300)).encode()
    WordCount().run(write(tmp_path / "big.gz", gzip.compress(text, 1)), runner="inline")
    assert "big.gz (1.7 MiB) cannot be split" in advice_on("Unsplittable file")
    WordCount().run(write(tmp_path / "big.txt", text), runner="inline")
    assert not advice_on("Unsplittable file")


def test_spills_name_the_memory_setting(impatient, tmp_path):
    Sizes().run(write(tmp_path / "in", "hot hot hot hot\n" * 20_000), conf={"howdah.shuffle.buffer.bytes": "64K"})
    assert "Raise --memory" in advice_on("Spills")


class Slow(howdah.Job):
    def map(self, offset, line):
        self.dawdle()
        yield line, 1

    def dawdle(self):
        psutil.cpu_percent(0.3)  # It sleeps, inside a library.


@pytest.mark.parametrize("settings", [{"runner": "inline"}, {"workers": 1}])
def test_the_profile_adds_up_the_slow_line_over_all_tasks(tmp_path, capsys, settings):
    conf = {"mapreduce.input.fileinputformat.split.maxsize": 2}
    Slow().run(write(tmp_path / "in", "a\nb\nc\n"), profile=True, conf=conf, **settings)
    own = [line for line in latest().profile if line.file]
    assert (own[0].file, own[0].function, own[0].source[:18]) == ("test_reports.py", "dawdle", "psutil.cpu_percent")
    assert own[0].seconds > 0.45
    assert {line.function for line in own} <= {"map", "dawdle"}
    assert "in dawdle: psutil.cpu_percent(0.3)" in capsys.readouterr().err


def test_nothing_is_profiled_unless_asked(tmp_path):
    WordCount().run(write(tmp_path / "in", "a b\n" * 20_000))
    assert latest().profile == []
