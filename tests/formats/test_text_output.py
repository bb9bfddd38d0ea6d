import enum
import gzip
from collections import Counter, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pytest
from formats.reading import written

from howdah.conf import keys
from howdah.errors import JobError
from howdah.formats import Text


@dataclass
class Reading:
    day: date
    tags: set


class Colour(enum.Enum):
    RED = 1


CASES = [
    (("福建省", 1), "福建省\t1\n"),
    (("key", None), "key\n"),
    ((None, "value"), "value\n"),
    ((None, None), ""),
    (("", ""), "\t\n"),
    ((None, ""), "\n"),
    ((("a", None, (1, 2)), (None, 3)), "a\t\t1\t2\t\t3\n"),
    (((None,), None), "\n"),
    (('"a,\\', b"raw"), '"a,\\\traw\n'),
    ((2**70, (1e22, 0.1, -0.0, float("nan"), 1.0)), f"{2**70}\t1e+22\t0.1\t-0.0\tnan\t1.0\n"),
    ((True, False), "True\tFalse\n"),
    ((date(33, 1, 2), datetime(2020, 1, 2, 3, 4)), "0033-01-02\t2020-01-02T03:04:00\n"),
    ((time(1, 2), datetime(2020, 1, 2, tzinfo=UTC)), "01:02:00\t2020-01-02T00:00:00+00:00\n"),
    (("k", [1, "é", None, (2, 3)]), 'k\t[1, "é", null, [2, 3]]\n'),
    (("k", Counter("aab")), 'k\t{"a": 2, "b": 1}\n'),
    (("k", frozenset({10, 9})), "k\t[9, 10]\n"),
    (("k", Reading(date(2020, 1, 2), {"b", "a"})), 'k\t{"day": "2020-01-02", "tags": ["a", "b"]}\n'),
    (("k", namedtuple("Point", "x y")(1, 2)), "k\t1\t2\n"),
    ((np.int64(1), (np.float64(0.5), np.array([1, 2]))), "1\t0.5\t[1, 2]\n"),
    ((Decimal("1.10"), Colour.RED), "1.10\tColour.RED\n"),
]


@pytest.mark.parametrize(("pair", "line"), CASES)
def test_the_text_of_a_pair(pair, line):
    assert written([pair]).decode() == line


@pytest.mark.parametrize("each", [2, 3, None])
def test_the_bytes_do_not_depend_on_how_pairs_are_grouped(each):
    assert written([pair for pair, _ in CASES], each=each).decode() == "".join(line for _, line in CASES)


@pytest.mark.parametrize("value", [object(), [object()], "\ud800"], ids=["object", "list", "surrogate"])
def test_an_object_with_no_text_is_an_error(value):
    with pytest.raises(JobError, match="cannot be written"):
        written([("k", value)])


def test_separators_and_delimiters():
    assert written([("a", (1, 2))], conf={keys.OUTPUT_SEPARATOR: "::"}) == b"a::1::2\n"
    for pair in [("a", 1), (b"a", 1)]:
        assert written([pair], Text(separator=",", delimiter="\r\n")) == b"a,1\r\n"


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig", "iso2022_jp"])
def test_output_encodings(encoding):
    conf = {keys.OUTPUT_ENCODING: encoding, keys.COMPRESS: True, keys.COMPRESS_CODEC: "gzip"}
    assert gzip.decompress(written([("中", 1), ("国", 2)], each=1, conf=conf)) == "中\t1\n国\t2\n".encode(encoding)


def test_a_character_that_the_encoding_lacks():
    with pytest.raises(JobError, match=r"'中' cannot be written as cp1252.*--output-encoding"):
        written([("é中", 1)], Text(encoding="cp1252"))
