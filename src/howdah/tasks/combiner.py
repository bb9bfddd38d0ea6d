"""Running a job's `combine` on a block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from howdah.errors import JobError, brief
from howdah.shuffle import keys
from howdah.shuffle.block import Block
from howdah.shuffle.buffer import Combiner
from howdah.tasks.capture import Capture, check_pair
from howdah.tasks.context import TaskContext
from howdah.tasks.expressions import ColumnNames
from howdah.tasks.position import GroupPosition
from howdah.tasks.vectorised import BlockPosition, block_combiner
from howdah.units import MIB


def combiner(context: TaskContext, names: ColumnNames) -> Combiner | None:
    on_blocks = block_combiner(context.job, names)
    if on_blocks is None:
        combine = context.method("combine")
        return combine and Combiner(partial(_combine_in_python, context, combine), is_called_per_key=True)

    def shrink(block: Block) -> Iterator[Block]:
        with context.doing("combine"):
            context.position = BlockPosition("combine", block.keys)
            shrunk = on_blocks.shrink(block)
        yield shrunk

    return Combiner(shrink)


def _combine_in_python(context: TaskContext, combine: Callable[..., Iterable[Any]], block: Block) -> Iterator[Block]:
    """A key with very many values is combined in pieces."""
    capture = Capture()
    for groups in block.pieces(MIB):
        with context.doing("combine"):
            chunks = list(capture.chunks(_numbered_values(context, combine, groups)))
        for numbers, values in chunks:
            yield Block.one_each(groups.keys.take(numbers.columns[0].to_numpy()), values)


def _numbered_values(
    context: TaskContext, combine: Callable[..., Iterable[Any]], groups: Block
) -> Iterator[tuple[int, Any]]:
    position = context.position = GroupPosition("combine", groups.keys.to_list(), groups.values_of)
    for number, key, values in zip(range(len(groups)), position.keys, groups.value_tuples(), strict=True):
        for pair in combine(key, values):
            if type(pair) is not tuple or len(pair) != 2 or pair[0] is not key:
                _check_same_key(pair, key)
            yield number, pair[1]


def _check_same_key(pair: Any, key: object) -> None:
    check_pair(pair)
    if keys.encode(keys.checked(pair[0])) != keys.encode(key):
        raise JobError(
            f"combine was given the key {brief(key)} and yielded the key {brief(pair[0])}. A combiner must keep "
            "its key, since it may run any number of times. Give combine a method of its own."
        )
