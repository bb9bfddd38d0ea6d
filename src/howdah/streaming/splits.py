"""Cutting the input as Hadoop does. A script that keeps state, such as `wc -l`, shows where the cuts are."""

from __future__ import annotations

from collections.abc import Sequence

from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.formats import InputFile, Split, codecs
from howdah.streaming.settings import MAPS
from howdah.units import MIB

_LOCAL_BLOCK = "fs.local.block.size", 32 * MIB
_HDFS_BLOCK = "dfs.blocksize", 128 * MIB
_SLOP = 1.1
_MOST_SPLITS = 100_000


def hadoop_splits(files: Sequence[InputFile], conf: Configuration) -> list[Split]:
    """Largest first, which is how Hadoop numbers its map tasks."""
    total = sum(file.size for file in files)
    goal = total // max(1, conf.integer(MAPS))
    splits = []
    for file in files:
        block = conf.size(*(_HDFS_BLOCK if file.uri.scheme == "hdfs" else _LOCAL_BLOCK))
        size, start = max(1, conf.size(keys.SPLIT_MIN), min(goal, block)), 0
        if total // size > _MOST_SPLITS:
            raise UsageError(f"The job would have over {_MOST_SPLITS:,} map tasks. Raise {keys.SPLIT_MIN}.")
        while not codecs.for_file(file.uri.name) and (file.size - start) / size > _SLOP:
            splits.append(Split(file, start, size))
            start += size
        splits.append(Split(file, start, file.size - start))
    return sorted(splits, key=lambda split: -split.length)


def as_read(split: Split) -> Split:
    """Hadoop gives a line that starts exactly at a cut to the split before it, and Howdah's reader to the one after."""
    start = split.start + 1 if split.start else 0
    return Split(split.file, start, min(split.end + 1, split.file.size) - start)
