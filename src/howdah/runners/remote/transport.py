"""Sorted runs through Hadoop's shuffle, as opaque blocks in Streaming's rawbytes framing.

Hadoop sorts by key alone, and unstably, so a key holds all of a block's place: its partition, map task, spill and
number. A value is the next bytes of that run.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from howdah.shuffle.runs import Run, runs_of_partition
from howdah.units import MIB

PARTITIONER = "org.apache.hadoop.mapred.lib.BinaryPartitioner"
SETTINGS = {
    "stream.map.output": "rawbytes",
    "stream.reduce.input": "rawbytes",
    "mapreduce.partition.binarypartitioner.left.offset": 0,
    "mapreduce.partition.binarypartitioner.right.offset": 3,
}

_BLOCK_BYTES = MIB
# The key's size; the key, as partition, map, spill and block; the value's size.
_HEAD = struct.Struct(">I4sIIII")
_KEY_BYTES = _HEAD.size - 8
# In place of a map's number. One says which attempt of a map was used. The other ends every partition.
_ATTEMPT, _END = 2**32 - 2, 2**32 - 1


def partition_prefix(partition: int, reducers: int) -> bytes:
    """Four bytes that BinaryPartitioner sends to this partition. Its hash is 31**4 plus their value in base 31."""
    value = (partition - 31**4) % reducers
    return bytes(value // 31**power % 31 for power in (3, 2, 1, 0))


def send(stream: BinaryIO, spills: Sequence[str], reducers: int, task: int, attempt: int) -> None:
    def write(partition: int, *place: int, data: bytes = b"") -> None:
        stream.write(_HEAD.pack(_KEY_BYTES, partition_prefix(partition, reducers), *place, len(data)))
        stream.write(data)

    for partition in range(reducers):
        for spill, run in enumerate(runs_of_partition(spills, partition)):
            for number, block in enumerate(_blocks(run)):
                write(partition, task, spill, number, data=block)
        if task == 0:
            write(partition, _END, 0, 0)
    write(0, _ATTEMPT, task, attempt)
    stream.flush()


def receive(stream: BinaryIO, path: str, map_attempts: dict[int, int]) -> list[Run]:
    """Spools a partition to `path`. The first partition also learns which attempt of each map Hadoop took."""
    runs: dict[tuple[int, int], Run] = {}
    with open(path, "xb") as spool:
        while len(head := stream.read(_HEAD.size)) == _HEAD.size:
            _, _, task, spill, number, size = _HEAD.unpack(head)
            if task == _END:
                return list(runs.values())
            if task == _ATTEMPT:
                map_attempts[spill] = number
                continue
            start = runs[task, spill].start if number else spool.tell()
            spool.write(stream.read(size))
            runs[task, spill] = Run(path, start, spool.tell())
    # Without this, a task whose JVM had died would reduce half its input and report success.
    raise ConnectionError("Hadoop stopped sending map output before its end.")


def _blocks(run: Run) -> Iterator[bytes]:
    with open(run.path, "rb") as file:
        file.seek(run.start)
        for start in range(run.start, run.end, _BLOCK_BYTES):
            yield file.read(min(_BLOCK_BYTES, run.end - start))
