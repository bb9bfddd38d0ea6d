"""Jobs that take a task's whole input as one stream, as an outside program does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from howdah.formats import Split
    from howdah.shuffle.block import Block
    from howdah.shuffle.groups import LargeGroup
    from howdah.tasks.context import TaskContext


class StreamJob:
    """The task functions hand over to these, which spill or write for themselves. Parts are named `part-00000`."""

    def stream_map(self, context: TaskContext, splits: Sequence[Split]) -> None:
        raise NotImplementedError

    def stream_reduce(self, context: TaskContext, groups: Iterator[Block | LargeGroup]) -> None:
        raise NotImplementedError
