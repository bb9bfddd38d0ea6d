"""The shuffle's building blocks, on cases that whole jobs rarely reach."""

import random
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from howdah import counters
from howdah.columns import Items
from howdah.shuffle import partition, sorting
from howdah.shuffle.block import Block
from howdah.shuffle.merge import Merger
from howdah.shuffle.order import KeyOrder
from howdah.shuffle.runs import write_run


@pytest.mark.parametrize("seed", range(5))
def test_grouping_survives_hash_collisions(seed, monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda self: (self.str.len_bytes().cast(pl.UInt64) % 3) * 2**50)
    r = random.Random(seed)
    words = ["".join(r.choices("ab", k=r.randrange(5))) for _ in range(200)]
    rows, starts = sorting.group_rows([pl.Series(words)])
    groups = sorted(group.tolist() for group in np.split(rows, starts[1:]))
    assert groups == sorted([row for row, other in enumerate(words) if other == word] for word in set(words))


@pytest.mark.parametrize("seed", range(20))
def test_stable_order_is_pythons(seed):
    r = random.Random(seed)
    spans = [r.choice([1, 3, 2**30, 2**63]) for _ in range(r.randrange(1, 4))]
    rows = [[r.randrange(-span, span) for span in spans] for _ in range(300)]
    descending = [r.random() < 0.5 for _ in spans]
    expected = sorted(
        range(300), key=lambda at: [-n if flag else n for n, flag in zip(rows[at], descending, strict=True)]
    )
    assert (
        sorting.stable_order([pl.Series(column) for column in zip(*rows, strict=True)], descending).tolist() == expected
    )


@pytest.mark.parametrize(
    "keys",
    [
        ["", "é", None],
        [b"\xff\0"],
        [-1, 2**40],
        [0.0, -0.0, 2.5],
        [True, False],
        [date(1, 1, 1), date(2027, 1, 2)],
        [datetime(1969, 1, 2, 3)],
        [("a", (1, None)), (None, (2, 2.0))],
    ],
)
def test_a_key_hashes_alike_however_it_is_stored(keys):
    typed, pickled = Items.from_list(keys), Items.pickled(keys)
    assert typed.shape != pickled.shape
    assert partition.hashes(typed).tolist() == partition.hashes(pickled).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_many_strings_sort_as_python_sorts_them(seed):
    r = random.Random(seed)
    start, longest = r.choice(["", "https://example.org/"]), r.choice([2, 12])
    rows = [[start + "".join(r.choices("\0aé日", k=r.randrange(longest + 1))) for _ in range(2)] for _ in range(3000)]
    is_descending = bool(seed % 2)
    order = sorting.stable_order([pl.Series(column) for column in zip(*rows, strict=True)], [is_descending] * 2)
    assert order.tolist() == sorted(range(3000), key=rows.__getitem__, reverse=is_descending)


@pytest.mark.parametrize(("count", "fewest", "most"), [(150, 0, 0), (210, 8, 30), (500, 300, 330)])
def test_a_merge_rewrites_only_the_runs_that_it_has_no_room_for(count, fewest, most, tmp_path):
    buffer_bytes, runs = 384 * 500, []
    with open(tmp_path / "runs", "wb") as stream:
        for number in range(count):
            block = Block.one_each(Items.from_list([number % 7, 7]), Items.from_list([number] * 2))
            runs.append(write_run(stream, [block], buffer_bytes))
    assert min(run.size for run in runs) >= 500  # So the merge has room for 192.
    merger = Merger(KeyOrder(), str(tmp_path), buffer_bytes)
    pairs = [pair for block in merger.blocks(runs) for pair in block.to_pairs().to_list()]
    assert pairs == sorted((key, number) for number in range(count) for key in (number % 7, 7))
    assert fewest <= merger.counters.value(counters.SPILLED_RECORDS) / 2 <= most
