"""What every one-word reducer is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from howdah.columns import Items, Pairs, shapes
from howdah.errors import JobError, brief
from howdah.lazy import np
from howdah.shuffle.block import Block
from howdah.shuffle.spool import Spool


class Reducer:
    """Values are lifted once, shrunk any number of times, and finished once. How they were divided never shows."""

    can_only_combine = True
    """Whether shrunk values are still values, which a job's own `reduce` could take."""

    def lift(self, pairs: Pairs) -> Pairs:
        """Turn map output into what `shrink` takes. By default it only refuses None, as Python's sum and max do."""
        for rows, part in pairs.values.by_shape():
            if part.shape == shapes.PICKLED:
                missing = [value is None for value in part.to_list()]
            else:
                missing = part.columns[0].is_null().to_list() if _has_none(part) else []
            if any(missing):
                raise self.refusal(pairs.keys.item(int(rows[missing.index(True)])), "one of its values is None")
        return pairs

    def shrink(self, block: Block) -> Block:
        """The same keys, with fewer values that give the same result."""
        raise NotImplementedError

    def finish(self, block: Block) -> Pairs:
        """The output for whole groups."""
        return self.shrink(block).to_pairs()

    def finish_large(self, key: Items, spool: Spool, scratch: str, buffer_bytes: int) -> Pairs:
        held: list[Items] = []
        for piece in spool.pieces():
            held = [self.shrink(Block.of_one_key(key, Items.concat([*held, piece]))).values]
        return self.finish(Block.of_one_key(key, held[0]))

    def __call__(self, key: Any, values: Sequence[Any], /) -> Iterator[tuple[Any, Any]]:
        """As an ordinary `reduce`, so that a job's own can delegate to it."""
        keys = Items.from_list([key])
        lifted = self.lift(Block.of_one_key(keys, Items.from_list(list(values))).to_pairs())
        yield from self.finish(Block.of_one_key(keys, lifted.values)).to_list()

    def in_python(self, block: Block, shrink: Callable[[Sequence[Any]], Iterable[Any]]) -> Block:
        """For values that fit no one column."""
        groups = []
        for number, values in enumerate(block.value_tuples()):
            try:
                groups.append(list(shrink(values)))
            except (TypeError, ValueError, OverflowError) as error:
                raise self.refusal(block.keys.item(number), str(error)) from None
        flat = [value for group in groups for value in group]
        return Block(block.keys, np.array(list(map(len, groups))), Items.from_list(flat))

    def refusal(self, key: object, problem: str) -> JobError:
        return JobError(
            f"howdah.{type(self).__name__} cannot reduce the key {brief(key)}: {problem}. "
            "Convert such values in map, or leave them out."
        )


def _has_none(items: Items) -> bool:
    return isinstance(items.shape, str) and items.columns[0].has_nulls()
