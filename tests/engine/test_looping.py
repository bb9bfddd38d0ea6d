"""A method run as one loop must do just what calling it for each record does."""

import functools
import math
import traceback
from itertools import chain

import pytest
from support import write

import howdah
from howdah.plan.modules import import_job_file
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
    calls, pairs = calls_of(method, input_bytes)(range(3), [10, 20, 30]), []
    try:
        for pair in chain.from_iterable(calls):
            pairs.append(pair)
    except Exception as error:
        pairs.append((type(error), [(frame.name, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]))
    return pairs, isinstance(calls, list)


@pytest.mark.parametrize(
    ("name", "loops"),
    [
        *((name, True) for name in ("plain", "returns_early", "stale_variable", "inherited", "stops")),
        *((name, False) for name in ("returns_in_a_loop", "keeps_closures", "rebinds_self", "decorated")),
    ],
)
def test_same_pairs_and_same_errors(name, loops, monkeypatch):
    monkeypatch.setattr("sys.gettrace", lambda: None)
    expected, _ = outcome(getattr(Methods(), name), 0)
    assert outcome(getattr(Methods(), name), WORTHWHILE_BYTES) == (expected, loops)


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
