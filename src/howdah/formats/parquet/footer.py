"""Taking a row group out of a Parquet file, and joining row groups into one.

Polars reads and writes whole files in memory, so the footer, which says where each column's bytes are, is edited here.
It is a Thrift struct in the compact protocol. Fields that are not named below pass through untouched.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, BinaryIO, TypeAlias

from howdah.formats.codecs import Damage

MAGIC = b"PAR1"
_TAIL_BYTES = 4 + len(MAGIC)
_MAX_DEPTH = 32

# Thrift's types.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
# Fields of FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
_FILE_ROWS, _GROUPS, _METADATA = (3, _I64), (4, _LIST), (5, _LIST)
_CHUNKS, _GROUP_ROWS, _GROUP_OFFSET, _GROUP_NUMBER = (1, _LIST), (3, _I64), (5, _I64), (7, _I16)
_OTHER_FILE, _CHUNK_OFFSET, _COLUMN = (1, _BINARY), (2, _I64), (3, _STRUCT)
_TYPE, _PATH, _PLAIN_BYTES, _STORED_BYTES = (1, _I32), (3, _LIST), (6, _I64), (7, _I64)
_DATA_OFFSET, _DICTIONARY_OFFSET = (9, _I64), (11, _I64)
_INDEX_AND_BLOOM_FILTER = (10, _I64), (14, _I64), (15, _I32)
_INT96 = 3

Struct: TypeAlias = dict[tuple[int, int], Any]
"""By each field's number and type. A list is its items' type and its items."""


class RowGroup:
    def __init__(self, fields: Struct, file_size: int) -> None:
        self._fields = fields
        self.rows: int = fields[_GROUP_ROWS]
        if any(_OTHER_FILE in chunk and chunk[_OTHER_FILE] for chunk in fields[_CHUNKS][1]):
            raise Damage("its columns are in other files")
        self._columns: list[Struct] = [chunk[_COLUMN] for chunk in fields[_CHUNKS][1]]
        self._names = [column[_PATH][1][0].decode() for column in self._columns]
        ranges = [(_start(column), column[_STORED_BYTES]) for column in self._columns]
        stored = self.stored_bytes = sum(size for _, size in ranges)
        if self.rows < 0 or stored > file_size or any(not 0 <= at <= at + size <= file_size for at, size in ranges):
            raise Damage("its footer places a row group outside the file")
        self.middle: int = min(file_size - 1, min((at for at, _ in ranges), default=0) + stored // 2)
        """The split that holds this byte reads the group."""
        self.int96_names = {name for name, column in self._named(None) if column[_TYPE] == _INT96}

    def plain_bytes(self, names: Collection[str] | None) -> int:
        return sum(column.get(_PLAIN_BYTES, 0) for _, column in self._named(names))

    def copy(self, source: BinaryIO, target: BinaryIO, offset: int, names: Collection[str] | None = None) -> Struct:
        """Write some columns' bytes, or all, where the target is at `offset`. Returns the group's new description."""
        chunks, first = [], offset
        for name, column in zip(self._names, self._columns, strict=True):
            start, size = _start(column), column[_STORED_BYTES] if names is None or name in names else 0
            moved = {field: value for field, value in column.items() if field not in _INDEX_AND_BLOOM_FILTER}
            moved |= {_STORED_BYTES: size, _DATA_OFFSET: max(start, column[_DATA_OFFSET]) - start + offset}
            if moved.pop(_DICTIONARY_OFFSET, None) == start:
                moved[_DICTIONARY_OFFSET] = offset
            chunks.append({_CHUNK_OFFSET: 0, _COLUMN: moved})
            if size:
                source.seek(start)
                offset += target.write(source.read(size))
        fields = {field: value for field, value in self._fields.items() if field != _GROUP_NUMBER}
        return fields | {_CHUNKS: (_STRUCT, chunks), _GROUP_OFFSET: first}

    def _named(self, names: Collection[str] | None) -> Iterator[tuple[str, Struct]]:
        return (pair for pair in zip(self._names, self._columns, strict=True) if names is None or pair[0] in names)


class Footer:
    def __init__(self, stream: BinaryIO, file_size: int) -> None:
        """Raises Damage."""
        stream.seek(max(0, file_size - _TAIL_BYTES))
        tail = stream.read(_TAIL_BYTES)
        size = int.from_bytes(tail[:4], "little")
        if tail[4:] != MAGIC or size > file_size - _TAIL_BYTES - len(MAGIC):
            raise Damage("it is encrypted" if tail[4:] == b"PARE" else "it does not end with a footer")
        stream.seek(file_size - _TAIL_BYTES - size)
        try:
            self._fields = _Parser(stream.read(size)).struct(0)
            self.groups = [RowGroup(group, file_size) for group in self._fields[_GROUPS][1]]
            rows = self._fields[_FILE_ROWS]
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Damage("its footer does not parse") from None
        if rows != sum(group.rows for group in self.groups):
            raise Damage("its row groups do not add up to its count of rows")

    def take_metadata(self, other: Footer) -> None:
        """It holds the Arrow types, as which Polars gives the columns."""
        self._fields[_METADATA] = other._fields[_METADATA]

    def ending(self, groups: list[Struct]) -> bytes:
        """The last bytes of a file that has this one's schema, and those groups."""
        data = bytearray()
        rows = sum(group[_GROUP_ROWS] for group in groups)
        _put(data, _STRUCT, self._fields | {_FILE_ROWS: rows, _GROUPS: (_STRUCT, groups)})
        return bytes(data) + len(data).to_bytes(4, "little") + MAGIC


def _start(column: Struct) -> int:
    """Some writers give 0 for a page that is absent."""
    return min((at for at in (column[_DATA_OFFSET], column.get(_DICTIONARY_OFFSET, 0)) if at > 0), default=0)


class _Parser:
    """Every value takes at least a byte, so no count that the data claims can cost more than the data's size."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def struct(self, depth: int) -> Struct:
        fields: Struct = {}
        number = 0
        while head := self._byte():
            number = number + (head >> 4) if head >> 4 else self._value(_I16, depth)
            kind = head & 15
            fields[number, kind] = None if kind in (_TRUE, _FALSE) else self._value(kind, depth + 1)
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        if _I16 <= kind <= _I64:
            zigzag = self._unsigned()
            return zigzag >> 1 ^ -(zigzag & 1)
        if _TRUE <= kind <= _BINARY:
            size = self._unsigned() if kind == _BINARY else 8 if kind == _DOUBLE else 1
            if (end := self._at + size) > len(self._data):
                raise ValueError
            self._at = end
            return self._data[end - size : end]
        if depth > _MAX_DEPTH or kind not in (_STRUCT, _LIST, _SET):
            raise ValueError
        if kind == _STRUCT:
            return self.struct(depth)
        count, kind = divmod(self._byte(), 16)
        return kind, [self._value(kind, depth + 1) for _ in range(self._unsigned() if count == 15 else count)]

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            byte = self._byte()
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError


def _put(data: bytearray, kind: int, value: Any) -> None:
    if _I16 <= kind <= _I64:
        _put_unsigned(data, 2 * value if value >= 0 else ~(2 * value))
    elif kind == _STRUCT:
        last = 0
        for number, kind in sorted(value):
            is_near = 0 < number - last < 16
            data.append((number - last) << 4 | kind if is_near else kind)
            if not is_near:
                _put(data, _I16, number)
            _put(data, kind, value[number, kind] if kind > _FALSE else b"")
            last = number
        data.append(0)
    elif kind in (_LIST, _SET):
        kind, items = value
        data.append(min(len(items), 15) << 4 | kind)
        if len(items) >= 15:
            _put_unsigned(data, len(items))
        for item in items:
            _put(data, kind, item)
    else:
        if kind == _BINARY:
            _put_unsigned(data, len(value))
        data += value


def _put_unsigned(data: bytearray, value: int) -> None:
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    data.append(value)
