"""A sequence of Python objects, stored as columns."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from howdah.columns import shapes
from howdah.columns.pickling import snapshot
from howdah.columns.shapes import INT, PICKLED, Shape
from howdah.lazy import np, pl

if TYPE_CHECKING:
    from numpy.typing import NDArray

Numbers: TypeAlias = "NDArray[Any]"

# More shapes than this would make frames wide and mostly null, so the rarer ones are pickled.
_MAX_SHAPES = 4
# Polars keeps a 16-byte view of each string, which holds short ones itself.
_VIEW_BYTES = 16
_INLINE_BYTES = 12


class Items:
    """Objects of one shape are that shape's columns, named "(is).0", "(is).1".

    Objects of several shapes have all those shapes' columns, and one more for each shape, named "(is)", that is
    true on its rows. So slicing, gathering and storing are Polars' own, whatever the objects are.
    """

    __slots__ = ("frame",)

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    @classmethod
    def from_series(cls, shape: Shape, columns: Sequence[pl.Series]) -> Items:
        """The columns must have the dtypes of the shape's leaves."""
        spelling = shapes.spell(shape)
        return cls(pl.DataFrame([column.alias(f"{spelling}.{at}") for at, column in enumerate(columns)]))

    @classmethod
    def from_leaves(cls, shape: Shape, columns: Sequence[list[Any]]) -> Items:
        """From one list for each leaf. Every entry must be None or of exactly the leaf's type."""
        spelling = shapes.spell(shape)
        try:
            series = [
                pl.Series(f"{spelling}.{at}", column, shapes.dtype(code))
                for at, (code, column) in enumerate(zip(shapes.leaves(shape), columns, strict=True))
            ]
        except (OverflowError, TypeError, UnicodeEncodeError):  # An integer past 64 bits, or a lone surrogate.
            return cls.pickled(shapes.assemble(shape, iter(columns)))
        return cls(series[0].to_frame() if len(series) == 1 else pl.DataFrame(series))

    @classmethod
    def from_list(cls, items: Sequence[Any]) -> Items:
        shape, columns = _as_leaves(items, depth=0) or (PICKLED, [])
        return cls.pickled(items) if shape == PICKLED else cls.from_leaves(shape, columns)

    @classmethod
    def pickled(cls, items: Sequence[Any]) -> Items:
        return cls.from_leaves(PICKLED, [list(map(snapshot, items))])

    @classmethod
    def concat(cls, pieces: Sequence[Items]) -> Items:
        pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        if shape := common_shape(pieces):
            return cls(pl.concat([piece._widened(shape).frame for piece in pieces], rechunk=True))
        kept: dict[Shape, None] = {PICKLED: None}
        frames = []
        for piece in pieces:
            if len(kept | dict.fromkeys(piece.shapes)) > _MAX_SHAPES + 1:
                piece = cls.pickled(piece.to_list())
            kept |= dict.fromkeys(piece.shapes)
            marker = [pl.repeat(True, len(piece), eager=True).alias(shapes.spell(piece.shape))] if piece.shape else []
            frames.append(piece.frame.hstack(marker))
        return cls(pl.concat(frames, how="diagonal", rechunk=True))

    @classmethod
    def from_bytes(cls, data: bytes) -> Items:
        return cls(pl.read_ipc_stream(data))

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        self.frame.write_ipc_stream(stream, compat_level=pl.CompatLevel.newest())
        return stream.getvalue()

    @property
    def shapes(self) -> list[Shape]:
        spellings = dict.fromkeys(name.partition(".")[0] for name in self.frame.columns)
        return list(map(shapes.read_spelling, spellings))

    @property
    def shape(self) -> Shape | None:
        """The shape of every item, or None if there are several."""
        first, *others = self.shapes
        return None if others else first

    @property
    def columns(self) -> list[pl.Series]:
        """The leaves, for items that have one shape."""
        return self.frame.get_columns()

    def __len__(self) -> int:
        return self.frame.height

    def slice(self, start: int, stop: int) -> Items:
        return Items(self.frame.slice(start, stop - start))

    def take(self, rows: Numbers) -> Items:
        index = pl.Series(rows.astype(np.uint32, copy=False))
        return Items(pl.DataFrame([column.gather(index) for column in self.columns]))

    def compacted(self) -> Items:
        """A copy that no longer keeps alive the strings of the items that it was taken from."""
        return Items.from_bytes(self.to_bytes())

    def item(self, row: int) -> Any:
        return self.slice(row, row + 1).to_list()[0]

    def to_list(self) -> list[Any]:
        shape = self.shape
        if shape == PICKLED:
            return list(map(pickle.loads, self.frame.to_series().to_list()))
        if shape:
            return shapes.assemble(shape, map(_to_list, self.columns))
        merged = np.empty(len(self), object)
        for rows, part in self.by_shape():
            merged[rows] = np.fromiter(part.to_list(), object, len(rows))
        return merged.tolist()

    def by_shape(self) -> Iterator[tuple[Numbers, Items]]:
        """For each shape, its rows' numbers and its items."""
        if self.shape:
            yield np.arange(len(self)), self
            return
        for spelling in map(shapes.spell, self.shapes):
            rows = self.frame[spelling].arg_true().to_numpy()
            columns = [column for column in self.columns if column.name.startswith(f"{spelling}.")]
            if len(rows):
                yield rows, Items(pl.DataFrame(columns)).take(rows)

    def row_bytes(self) -> Numbers:
        """The memory that each item takes. Polars' own estimate leaves out the views of strings."""
        sizes = np.full(len(self), self._fixed_bytes(), np.int64)
        for column in self._lengths():
            lengths = (column.fill_null(0) if column.has_nulls() else column).to_numpy()
            sizes += np.where(lengths > _INLINE_BYTES, lengths, 0)
        return sizes

    def longest_row_bytes(self) -> int:
        """At least the largest of `row_bytes`."""
        return self._fixed_bytes() + sum(lengths.max() or 0 for lengths in self._lengths())  # type: ignore[misc]

    def total_bytes(self) -> int:
        """At least the sum of `row_bytes`, and much quicker to find."""
        views = sum(dtype in (pl.String, pl.Binary) for dtype in self.frame.dtypes)
        return int(self.frame.estimated_size()) + views * _VIEW_BYTES * len(self)

    def _fixed_bytes(self) -> int:
        return sum(_VIEW_BYTES if dtype in (pl.String, pl.Binary) else 8 for dtype in self.frame.dtypes)

    def _lengths(self) -> Iterator[pl.Series]:
        for column in self.columns:
            if column.dtype in (pl.String, pl.Binary):
                yield column.str.len_bytes() if column.dtype == pl.String else column.bin.size()

    def _widened(self, shape: Shape) -> Items:
        if self.shape == shape:
            return self
        dtypes = map(shapes.dtype, shapes.leaves(shape))
        return Items.from_series(
            shape,
            [
                column if column.dtype == dtype else pl.repeat(None, len(self), dtype=dtype, eager=True)
                for column, dtype in zip(self.columns, dtypes, strict=True)
            ],
        )


class Pairs(NamedTuple):
    """Keys and values of equal number: what a job yields, a few thousand at a time."""

    keys: Items
    values: Items

    @classmethod
    def concat(cls, pieces: Sequence[Pairs]) -> Pairs:
        return cls(Items.concat([piece.keys for piece in pieces]), Items.concat([piece.values for piece in pieces]))

    def to_list(self) -> list[tuple[Any, Any]]:
        return list(zip(self.keys.to_list(), self.values.to_list(), strict=True))

    def total_bytes(self) -> int:
        return self.keys.total_bytes() + self.values.total_bytes()


def common_shape(pieces: Sequence[Items]) -> Shape | None:
    """The one shape that holds the items of every piece, if there is one."""
    found = dict.fromkeys(piece.shape for piece in pieces)
    return reduce(lambda first, second: first and second and shapes.unify(first, second), found)


def _to_list(column: pl.Series) -> list[Any]:
    if column.dtype == shapes.dtype(INT) and not column.has_nulls():
        return column.to_numpy().tolist()  # type: ignore[no-any-return]
    return column.to_list()


def _as_leaves(items: Sequence[Any], depth: int) -> tuple[Shape, list[list[Any]]] | None:
    """The shape that all items share and their leaves, found a column at a time."""
    kinds = set(map(type, items))
    if kinds == {tuple}:
        if len(set(map(len, items))) > 1 or shapes.shape_of(items[0], depth) == PICKLED:
            return None
        fields = [found for field in zip(*items, strict=True) if (found := _as_leaves(field, depth + 1))]
        if len(fields) < len(items[0]):
            return None
        return tuple(shape for shape, _ in fields), [column for _, columns in fields for column in columns]
    if len(kinds - {type(None)}) > 1 or tuple in kinds:
        return None
    shape = shapes.shape_of(next((item for item in items if item is not None), None))
    if shape == PICKLED or (shape == shapes.DATETIME and PICKLED in map(shapes.shape_of, items)):
        return None
    return shape, [list(items)]
