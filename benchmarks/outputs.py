"""Compare text outputs of any size, a block at a time."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks import BenchmarkError

BLOCK_BYTES = 16 << 20


class Digest(NamedTuple):
    """Equal for two texts whose sorted lines are equal. The hash holds only within one version of Polars."""

    lines: int
    hash_sum: int


def read_lines(folder: Path) -> Iterator[pl.Series]:
    """The lines of a folder's visible files in name order, through gzip, in blocks that are never empty."""
    if not folder.is_dir():
        raise BenchmarkError(f"{folder} was not written")
    for path in sorted(folder.glob("[!._]*")):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while block := file.read(BLOCK_BYTES) + file.readline():
                if block != b"\n":  # Dask writes this for an empty partition.
                    yield pl.Series("line", [block.decode().removesuffix("\n")]).str.split("\n").explode()


def digest(blocks: Iterable[pl.Series]) -> Digest:
    lines = hash_sum = 0
    for block in blocks:
        lines += len(block)
        hash_sum += int(block.hash().to_numpy().sum())
    return Digest(lines, hash_sum % 2**64)


def descending(blocks: Iterable[pl.Series]) -> Iterator[pl.Series]:
    """Pass the blocks on, and raise unless the number in their second field never rises."""
    last = pl.Series(dtype=pl.Int64)
    for block in blocks:
        numbers = block.str.split_exact("\t", 1).struct[1].cast(pl.Int64, strict=False)
        if numbers.has_nulls() or not pl.concat([last, numbers]).is_sorted(descending=True):
            raise BenchmarkError("the output is not in descending order of its second field")
        last = numbers.tail(1)
        yield block


def any_order(folder: Path) -> Digest:
    return digest(read_lines(folder))


def descending_order(folder: Path) -> Digest:
    return digest(descending(read_lines(folder)))
