import dataclasses
import io
import os
import random
import subprocess
import sys
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from binary_files import COMPRESS, allocating_under, damaged, encoded, frames, read, splits_of
from services import require
from support import WordCount, write

import howdah
from howdah import counters
from howdah.conf import keys
from howdah.errors import DataError, JobError, UsageError
from howdah.formats import Parquet, parquet

SMALL_GROUPS = {parquet.ROW_GROUP_BYTES: 2000}
Point = namedtuple("Point", "x y")


@dataclasses.dataclass
class Box:
    corner: Point
    tags: list


def row(at):
    return {
        "id": at,
        "name": None if at % 3 == 1 else f"名{at % 17}" * (at % 9),
        "price": Decimal(at) / 4,
        "ratio": at / 7,
        "when": datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=at, microseconds=at),
        "tags": None if at % 5 == 1 else [[at], [], None][: at % 4],
        "inner": None
        if at % 4 == 0
        else {"day": date(1, 1, 1 + at % 28), "ok": None if at % 2 else True, "raw": b"\0"},
    }


ROWS = [row(at) for at in range(200)]


def table(data):
    return pl.read_parquet(io.BytesIO(data))


@pytest.fixture
def source(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "file.parquet", row_group_size=23)
    return tmp_path / "file.parquet"


def test_every_row_is_read_once_at_any_split_size(source, monkeypatch):
    for size in (None, *random.Random(1).sample(range(500, 9000), 5)):
        assert read(Parquet(), source, size) == list(enumerate(ROWS))
    monkeypatch.setattr("howdah.formats.parquet.reader._FRAME_CELLS", 70)
    found = frames(Parquet(), source, 3000)
    assert max(frame.height for frame in found) == 10
    assert pl.concat(found).equals(pl.read_parquet(source))


def test_only_the_wanted_columns_of_the_splits_own_groups_are_fetched(tmp_path):
    noise = [random.Random(at).randbytes(1000) for at in range(400)]
    pl.DataFrame({"noise": noise, "^a.*$": range(400)}).write_parquet(path := tmp_path / "file", row_group_size=100)
    for format, size, most in ((Parquet(["^a.*$"]), None, 10_000), (Parquet(), 100_000, 110_000)):
        split, context = splits_of(path, size)[0]
        assert sum(len(batch.keys) for batch in format.read(split, context)) == (100 if size else 400)
        assert context.storage.counters.value(counters.BYTES_READ) < most
    with pytest.raises(DataError, match=r"no column 'nose'\. Did you mean noise"):
        read(Parquet(["nose"]), path)


def test_the_formats_own_columns_stand_against_the_setting(source):
    class Ids(howdah.Job):
        input_format = Parquet(["id"])

    found = Ids().run(source, runner="inline", columns="ratio")
    assert list(found) == [(at, {"id": at}) for at in range(200)]


def test_jobs_recognise_it_choose_columns_and_write_it(source, tmp_path):
    found = howdah.Job().run(source, runner="inline", columns="ratio, id", conf={keys.SPLIT_MAX: 4000})
    assert list(found) == [(at, {"ratio": at / 7, "id": at}) for at in range(200)]
    words, options = write(tmp_path / "in", "a a\n"), {"runner": "inline", "output_format": "parquet"}
    assert list(WordCount().run(words, tmp_path / "out", reducers=2, **options)) == [{"key": "a", "value": 2}]
    assert [pl.read_parquet(part).height for part in sorted(tmp_path.glob("out/part-r-*.parquet"))] == [1, 0]
    with pytest.raises(UsageError, match="cannot be compressed with bzip2"):
        WordCount().run(words, tmp_path / "never", compress="bzip2", **options)


def test_bytes_do_not_depend_on_the_writes():
    for pairs in ([(None, row) for row in ROWS[:60]], [((row["id"], row["name"]), row["name"]) for row in ROWS]):
        assert len({encoded(Parquet(), pairs, SMALL_GROUPS, step) for step in (1, 7, 1000)}) == 1


@pytest.mark.parametrize("codec", ["none", "gzip", "zstd", "lz4", "snappy"])
def test_joined_row_groups_are_a_sound_file(codec, tmp_path):
    data = encoded(Parquet(), [(None, row) for row in ROWS], {COMPRESS: codec, **SMALL_GROUPS})
    assert table(data).to_dicts() == ROWS
    assert len(frames(Parquet(), write(tmp_path / "file", data))) > 5


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (
            (("a", 1), (2.5, (True, None))),
            {"key_0": "a", "key_1": 1, "value_0": 2.5, "value_1": {"field_0": True, "field_1": None}},
        ),
        (("a", None), {"key": "a"}),
        ((Point(1, 2), Box(Point(3, 4), ["t"])), {"x": 1, "y": 2, "corner": {"x": 3, "y": 4}, "tags": ["t"]}),
        ((np.int32(1), np.array([0.5])), {"key": 1, "value": [0.5]}),
        ((time(1, 2), timedelta(days=-3)), {"key": time(1, 2), "value": timedelta(days=-3)}),
        ((None, at := datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=8)))), {"value": at}),
    ],
)
def test_columns_of_a_pair(pair, expected):
    assert table(encoded(Parquet(), [pair])).to_dicts() == [expected]


@pytest.mark.parametrize(
    "values",
    [
        [1, 1.5],
        [1, True],
        ["1", 1],
        [2**63],
        ["\ud800"],
        [[1], [1.5]],
        [[1, "a"]],
        [(1, 2), 1],
        [{"a": 1}, {"a": "b"}],
        [{1: 2}],
        [{"a": {"x": 1}}, {"a": {"y": 1}}],
        [date(2020, 1, 1), datetime(2020, 1, 1)],
        [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)],
        [Decimal(1) / 3],
        [Decimal("1e30")],
        [Decimal("NaN")],
        [timedelta.max],
        [{1, 2}],
    ],
    ids=ascii,
)
def test_no_value_is_changed_to_fit(values):
    for step in (1, 2):
        with pytest.raises(JobError, match="The Parquet column"):
            encoded(Parquet(), [("k", value) for value in values], step=step)


def test_names_and_types_can_be_declared():
    pairs = [(at, {"late": None if at < 500 else "x"}) for at in range(600)]
    with pytest.raises(JobError, match=r"schema=\{'late': polars.String\}"):
        encoded(Parquet(), pairs, SMALL_GROUPS, step=100)
    format = Parquet(names={"key": "id"}, schema={"late": str, "id": pl.Int16})
    found = table(encoded(format, pairs, SMALL_GROUPS))
    assert (found.schema, found.row(-1)) == ({"id": pl.Int16, "late": pl.String}, (599, "x"))
    assert table(encoded(format, [])).schema == {"late": pl.String, "id": pl.Int16}
    for key in (40_000, 1.5):
        with pytest.raises(JobError, match="declared as Int16"):
            encoded(format, [(key, None)])
    with pytest.raises(JobError, match="same name"):
        encoded(Parquet(), [(1, {"key": 2})])
    with pytest.raises(JobError, match="nothing but None"):
        encoded(Parquet(), [(None, None)])


def test_nanoseconds_are_not_dropped(tmp_path):
    frame = pl.DataFrame({"whole": [1000], "fine": [1001]}).cast(pl.Datetime("ns"))
    frame.write_parquet(path := tmp_path / "file")
    with pytest.raises(DataError, match="'fine' has nanoseconds"):
        read(Parquet(), path)
    assert read(Parquet(["whole"]), path) == [(0, {"whole": datetime(1970, 1, 1, 0, 0, 0, 1)})]
    assert frames(Parquet(), path)[0].equals(frame)


def test_damage_gives_a_clear_error_and_no_huge_allocation(tmp_path):
    data, refused = encoded(Parquet(), [(None, row) for row in ROWS[:30]], SMALL_GROUPS), []
    with allocating_under(16):
        for broken in damaged(data, 200):
            try:
                assert len(read(Parquet(), write(tmp_path / "the-file", broken))) == 30
            except DataError as error:
                refused.append(str(error))
    assert len(refused) > 100
    assert all("the-file" in message for message in refused)


SPARK = """
import sys
from pyspark.sql import SparkSession

settings = {"spark.ui.enabled": False, "spark.driver.host": "127.0.0.1", "spark.sql.session.timeZone": "UTC"}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
far = "timestamp'9999-12-31'"
rows = spark.read.parquet(sys.argv[1]).selectExpr("*", f"{far} as far", f"map('a', {far}) as m")
rows.write.parquet(sys.argv[2])
"""


@pytest.mark.matrix
def test_both_ways_with_spark(tmp_path):
    require(find_spec("pyspark"), "needs PySpark")
    ours = write(tmp_path / "ours.parquet", encoded(Parquet(), [(None, row) for row in ROWS], SMALL_GROUPS))
    command = [sys.executable, "-c", SPARK, ours, tmp_path / "theirs"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, check=True)
    far = datetime(9999, 12, 31)
    expected = [{**row, "when": row["when"].replace(tzinfo=None), "far": far, "m": {"a": far}} for row in ROWS]
    assert [row for _, row in howdah.Job().run(tmp_path / "theirs", runner="inline")] == expected
