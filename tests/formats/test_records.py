import collections
import dataclasses
import enum
import os
import pickle
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from subprocess import Popen
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from binary_files import COMPRESS, allocating_under, damaged, encoded, frames, read
from support import write

import howdah
from howdah.errors import DataError, HowdahError
from howdah.formats import Records, codecs, unpickling

Point = collections.namedtuple("Point", "x y")
PAIRS = [((at, f"k{at}"), [at] if at % 3 else at / 2) for at in range(100)]


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass(frozen=True, slots=True)
class Shape:
    @dataclasses.dataclass
    class Style:
        colour: Colour

    corner: Point
    style: Style


class Calls:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


@pytest.mark.parametrize("codec", ["none", *(codec.name for codec in codecs.CODECS)])
def test_every_record_is_read_once_at_any_split_size(codec, tmp_path):
    path = write(tmp_path / "file", encoded(Records(), PAIRS, {COMPRESS: codec}, step=15))
    for size in (None, 97, 1000):
        assert read(Records(), path, size) == read(Records(trusted=False), path, size) == PAIRS


def test_a_job_compresses_its_final_output_and_the_next_recognises_it(tmp_path):
    source, options = write(tmp_path / "in", "the same line\n" * 5000), {"runner": "inline", "output_format": "records"}
    plain = howdah.Job().run(source, tmp_path / "plain", **options)
    small = howdah.Job().run(source, tmp_path / "small", conf={"mapred.output.compress": True}, **options)
    assert list(howdah.Job().run(small, runner="inline")) == list(small) == list(plain)
    assert (tmp_path / "small/part-m-00000").stat().st_size * 5 < (tmp_path / "plain/part-m-00000").stat().st_size
    assert encoded(Records(compressible=False), PAIRS, {COMPRESS: "gzip"}) == encoded(Records(), PAIRS)


def test_frames_are_the_stored_columns(tmp_path):
    path = write(tmp_path / "file", encoded(Records(), [((1, "a"), [2]), ((3, None), [4])]))
    for format in (Records(), Records(trusted=False)):
        (frame,) = frames(format, path)
        assert frame.schema == {
            "key": pl.Struct({"field_0": pl.Int64, "field_1": pl.String}),
            "value": pl.List(pl.Int64),
        }
        assert frame["value"].to_list() == [[2], [4]]


def test_a_recognised_file_gives_data_and_the_jobs_own_classes(tmp_path):
    grid = np.arange(24.0).reshape(2, 3, 4)
    values = [
        *({1: [2**70, {b"a"}, frozenset()]}, 1j, range(3), bytearray(b"a"), Decimal("1.10"), Fraction(1, 3)),
        *(uuid.UUID(int=5), PurePosixPath("a/b"), datetime(2020, 1, 1, tzinfo=UTC), ZoneInfo("UTC")),
        *(collections.Counter("aab"), collections.defaultdict(list, a=[1]), collections.deque([1], 2)),
        *(Shape(Point(1, 2), Shape.Style(Colour.RED)), np.float32(1.5), np.str_(""), np.datetime64("2020-01-01")),
        *(grid, grid.T, grid.transpose(1, 0, 2), grid[:, 1], np.array(["ab"]), np.array([1], ">i2"), np.zeros(0)),
        np.array(["2020-01-01"], "M8[s]"),
    ]
    path = write(tmp_path / "file", encoded(Records(), list(enumerate(values))))
    assert repr([value for _, value in read(Records(trusted=False), path)]) == repr(values)


def test_a_recognised_file_runs_no_code_until_it_is_trusted(tmp_path):
    made = tmp_path / "made"
    path = write(tmp_path / "file", encoded(Records(), [(1, "fine"), (2, Calls(os.mkdir, (str(made),)))]))
    with pytest.raises(HowdahError, match=r"file, record 2: .*mkdir.*--input-format records"):
        howdah.Job().run(path, runner="inline")
    with pytest.raises(DataError, match="--input-format records"):
        frames(Records(trusted=False), path)
    assert not made.exists()
    howdah.Job().run(path, runner="inline", input_format="records")
    assert made.exists()


def test_a_class_that_the_reader_lacks_is_named(tmp_path, monkeypatch):
    path = write(tmp_path / "file", encoded(Records(), [(1, Point(1, 2))]))
    monkeypatch.delitem(globals(), "Point")
    with pytest.raises(DataError, match=r"cannot find: .*Point"):
        read(Records(), path)


def naming(module, name, then=b""):
    words = b"".join(pickle.SHORT_BINUNICODE + bytes([len(word)]) + word.encode() for word in (module, name))
    return b"\x80\x05" + words + pickle.STACK_GLOBAL + then + pickle.STOP


REFUSED = {
    "a function": naming("builtins", "eval"),
    "a function of the job": naming(__name__, "naming"),
    "a class that the job imported": naming(__name__, Popen.__name__),
    "a way through a module": naming(__name__, "os.system"),
    "a way through a class": naming(__name__, "Calls.__init__.__globals__"),
    "a module that is not loaded": naming("this", "s"),
    "a library's class": naming("polars.dataframe.frame", "DataFrame"),
    "a class of Howdah": naming("howdah.fs.storage", "Storage"),
    "a class of NumPy that writes files": naming("numpy", "memmap"),
    "a change to a class": naming(__name__, "Calls", pickle.dumps((None, {"x": 1}), 2)[2:-1] + pickle.BUILD),
    "a method": pickle.dumps(Path("x").unlink),
    "an array of pointers": pickle.dumps(np.array([None])),
    "a forged layout": pickle.dumps(Calls(np.dtype, ("i8", False, True), (3, "<", None, None, None, -1, -1, 63))),
}


@pytest.mark.parametrize("data", REFUSED.values(), ids=REFUSED)
def test_what_could_run_code_is_refused(data):
    with pytest.raises(unpickling.Untrusted):
        unpickling.loads(data)


@pytest.mark.parametrize("codec", ["none", "snappy"])
def test_all_damage_is_found(codec, tmp_path):
    data = encoded(Records(), PAIRS[:9], {COMPRESS: codec}, step=3)
    with allocating_under(16):
        for broken in [*damaged(data, 200), data + data, data[:8], b""]:
            with pytest.raises(DataError, match="the-file"):
                read(Records(), write(tmp_path / "the-file", broken), 1500)


def test_a_later_version_is_named(tmp_path):
    with pytest.raises(DataError, match=r"version 2 .* Upgrade"):
        read(Records(), write(tmp_path / "file", b"\x89HOWDAH\x02" + encoded(Records(), PAIRS)[8:]))
