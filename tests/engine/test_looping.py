"""A method run as one loop must do just what calling it for each record does."""

import functools
import math
import random
import traceback
from datetime import UTC, datetime

import pytest
from support import write

import howdah
from howdah.plan.modules import import_job_file
from howdah.tasks.capture import Capture
from howdah.tasks.looping import WORTHWHILE_BYTES, calls_of

SCALE = 3


def doubled(method):
    @functools.wraps(method)
    def twice(self, key, value):
        yield from method(self, key, value * 2)

    return twice


class Parent:
    def inherited(self, key, value):
        yield key, -value


class Methods(Parent):
    __private = 7

    def plain(self, key, value):
        """Uses a global, a module, a private name and a comprehension."""
        value = [math.floor(value * SCALE + self.__private + at) for at in range(key)]
        yield key, value

    def returns_early(self, key, value):
        try:
            if key == 1:
                return
            yield key, value
        finally:
            yield "finally", key

    def stale_variable(self, key, value):
        if key == 0:
            found = value
        yield key, found

    def inherited(self, key, value):
        yield from super().inherited(key, value)

    def stops(self, key, value):
        yield key, next(iter([value] if key < 2 else []))

    def map(self, key, value):
        """Uses the built-in of its own name, and names that generated code has too."""
        type, room, keys0 = map(str, [key, value, [-SCALE for SCALE in range(2)]])
        yield type, (room, keys0, SCALE)

    def ignores_its_key(self, key, value):
        yield value, 1

    def lists_its_variables(self, key, value):
        yield value, str(sorted(locals()))

    def returns_in_a_loop(self, key, value):
        for at in range(3):
            if at == key:
                return
            yield key, at

    def keeps_closures(self, key, value):
        self.kept = [*getattr(self, "kept", []), lambda: value]
        yield key, [get() for get in self.kept]

    def rebinds_self(self, key, value):
        yield key, type(self).__name__
        self = None

    @doubled
    def decorated(self, key, value):
        yield key, value


def outcome(method, input_bytes):
    """Each record is a batch, so that all but the first run with their yields inlined."""
    capture = Capture()
    calls = calls_of(method, input_bytes, capture, takes_keys=False)
    try:
        chunks = capture.chunks_of_calls(calls([key], [value]) for key, value in enumerate([10, 20, 30]))
        found = [pair for chunk in chunks for pair in chunk.to_list()]
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        found = type(error), [(frame.name, frame.lineno) for frame in frames if frame.filename == __file__]
    return found, isinstance(calls([], []), list)


@pytest.mark.parametrize(
    ("name", "loops"),
    [
        *((name, True) for name in ("plain", "returns_early", "stale_variable", "inherited", "stops")),
        *((name, True) for name in ("map", "ignores_its_key")),
        ("lists_its_variables", False),
        *((name, False) for name in ("returns_in_a_loop", "keeps_closures", "rebinds_self", "decorated")),
    ],
)
def test_same_pairs_and_same_errors(name, loops, monkeypatch):
    monkeypatch.setattr("sys.gettrace", lambda: None)
    expected, _ = outcome(getattr(Methods(), name), 0)
    assert outcome(getattr(Methods(), name), WORTHWHILE_BYTES) == (expected, loops)


class Yields:
    def map(self, way, pair):
        key, value = pair
        if way == 0:
            yield key, value
        elif way == 1:
            yield (key, 1), (value, "x")
        elif way == 2:
            yield pair
        else:
            changing = [value]
            yield key, changing
            changing.clear()


@pytest.mark.parametrize("seed", range(8))
def test_inlined_yields_give_the_very_same_chunks(seed, monkeypatch):
    monkeypatch.setattr("sys.gettrace", lambda: None)
    r, records = random.Random(seed), []
    items = ["a", "é" * 300, 1, True, 1 << 70, 1.5, None, b"b", (1, "x"), (1, None), datetime(2020, 1, 1, tzinfo=UTC)]
    for _ in range(12):
        usual = r.randrange(3), r.choice(items), r.choice(items)
        for _ in range(r.randrange(1500)):
            way, *pair = usual if r.random() < 0.98 else (r.randrange(4), r.choice(items), r.choice(items))
            records.append((way, tuple(pair)))

    def chunks(input_bytes):
        capture = Capture(lambda key: key, limit_bytes=20_000)
        calls = calls_of(Yields().map, input_bytes, capture, takes_keys=False)
        batches = (calls(*zip(*records[at : at + 100], strict=True)) for at in range(0, len(records), 100))
        return [
            (chunk.keys.shapes, chunk.values.shapes, repr(chunk.to_list()))
            for chunk in capture.chunks_of_calls(batches)
        ]

    assert chunks(WORTHWHILE_BYTES) == chunks(0)


def test_one_record_that_yields_without_end_is_still_taken_in_chunks():
    class Endless:
        def map(self, key, value):
            while value:
                yield key, 1
            yield key, 0

    capture = Capture()
    calls = calls_of(Endless().map, WORTHWHILE_BYTES, capture, takes_keys=False)
    chunks = capture.chunks_of_calls(calls(["k"], [forever]) for forever in (False, True))
    assert [len(next(chunks).keys) for _ in range(3)] == [16_384] * 3


def test_source_edited_since_the_import_is_not_used(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "class Edited:\n    def map(self, key, value):\n        yield key, value + 1\n"
    job = import_job_file(write(tmp_path / "edited_job.py", source)).Edited()
    write(tmp_path / "edited_job.py", source.replace("+", "-"))
    assert outcome(job.map, WORTHWHILE_BYTES) == ([(0, 11), (1, 21), (2, 31)], False)


def test_failure_in_a_large_task_names_its_record(tmp_path):
    class Parse(howdah.Job):
        def map(self, offset, line):
            yield int(line), None

    write(tmp_path / "in", f"{'1' * 18}\n" * 70_000 + "x\n1\n")
    with pytest.raises(howdah.JobFailed, match=r"(?s)in:70001.*'x'.*in map\n +yield int\(line\), None"):
        Parse().run(tmp_path / "in", runner="inline")


def test_failure_in_a_large_reducer_that_ignores_its_key_names_the_key(tmp_path):
    class Divide(howdah.Job):
        def map(self, offset, line):
            yield int(line), int(line) - 90_000

        def reduce(self, key, values):
            yield 1 / values[0], None

    write(tmp_path / "in", "".join(f"{number}\n" for number in range(100_000)))
    with pytest.raises(howdah.JobFailed, match=r"key: +90000\n"):
        Divide().run(tmp_path / "in", runner="inline")
