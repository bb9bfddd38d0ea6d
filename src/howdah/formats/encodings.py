"""Text in other encodings. It is converted as it is read and as it is written, so formats see only UTF-8."""

from __future__ import annotations

import codecs
import io
import re
from functools import cache
from typing import TYPE_CHECKING, BinaryIO

from howdah.errors import DataError, JobError, UsageError, brief

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

UTF_8 = "utf-8"
EXAMPLES = "such as gb18030, shift_jis, cp1252 or utf-16"
_MARK = "howdah.mark"
# These keep no state between characters, and use the bytes of CR, LF and the quote for nothing else.
_LINE_BY_LINE = re.compile(
    r"utf-8|ascii|iso8859-\d+|cp(125\d|437|85\d|86[0-35-9]|874|932|949|950)|koi8-.|mac-(roman|cyrillic|latin2)"
    r"|gb2312|gbk|gb18030|big5(hkscs)?|shift_jis|euc_jp|tis-620"
)


@cache
def canonical(name: str, option: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise UsageError(f"{name!r} is not a text encoding. Give {option} a name {EXAMPLES}.") from None


@cache
def decodes_by_line(encoding: str) -> bool:
    """Whether lines can be found in the stored bytes, and each decoded without those before it."""
    return bool(_LINE_BY_LINE.fullmatch(encoding))


def to_utf8(data: bytes, encoding: str) -> bytes:
    """What does not decode stays undecodable, so that it is reported with its own line."""
    return data if encoding == UTF_8 else data.decode(encoding, _MARK).encode(errors="surrogatepass")


def undecodable(error: UnicodeDecodeError, encoding: str) -> str:
    """The problem, given the error from decoding what `to_utf8` or `Utf8Reader` gave."""
    byte = error.object[error.start]
    if encoding != UTF_8:
        byte = ord(error.object[error.start : error.start + 3].decode(errors="surrogatepass")) & 0xFF
    name = "UTF-8" if encoding == UTF_8 else encoding
    return f"byte {byte:#04x} is not {name}. Name the file's encoding with --encoding, {EXAMPLES}."


def check_start(head: bytes, encoding: str, name: str) -> None:
    """Refuse the mismatches that would decode without an error, and give the wrong text."""
    if encoding.startswith(("utf-16", "utf-32")):
        return
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) or _has_wide_characters(head):
        raise DataError(
            f"{name}:1: the file looks like UTF-16, not {encoding}. Read it with --encoding utf-16, "
            "or with utf-16-le or utf-16-be if it has no byte order mark."
        )
    if encoding != UTF_8 and head.startswith(codecs.BOM_UTF8):
        raise DataError(f"{name}:1: the file starts with the mark of UTF-8, not {encoding}. Leave out --encoding.")


def _has_wide_characters(head: bytes) -> bool:
    """In UTF-16 a line end has a zero byte beside it, and so does every Latin letter."""
    if b"\0" not in head:
        return False
    beside_line_ends = max(head.count(b"\n\0"), head.count(b"\0\n"))
    letters = len(re.findall(rb"[\t-~][\0-\x06]", head))
    return 2 * beside_line_ends > head.count(b"\n") or 3 * letters > len(head)


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_MARK, _mark)


class Utf8Reader:
    """A stream of text as UTF-8. A read gives roughly the size asked for."""

    def __init__(self, stream: BinaryIO, head: bytes, encoding: str, name: str) -> None:
        self._stream, self._head, self._name = stream, head, name
        self._decoder = codecs.getincrementaldecoder(encoding)(_MARK)

    def read(self, size: int) -> bytes:
        while True:
            data, self._head = self._head or self._stream.read(size), b""
            try:
                text = self._decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise DataError(
                    f"{self._name}:1: {error}. Check --encoding: without a byte order mark, use utf-16-le or utf-16-be."
                ) from None
            if text or not data:
                return text.encode(errors="surrogatepass")


class EncodingWriter(io.BufferedIOBase):
    """Takes UTF-8, and writes another encoding."""

    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        self._stream, self._encoding = stream, encoding
        self._encoder = codecs.getincrementalencoder(encoding)()

    def write(self, data: ReadableBuffer) -> int:
        try:
            self._stream.write(self._encoder.encode(str(data, UTF_8)))
        except (UnicodeEncodeError, UnicodeDecodeError) as error:
            raise JobError(
                f"{brief(error.object[error.start : error.end])} cannot be written as {self._encoding}. "
                "Choose an --output-encoding that has it, such as utf-8."
            ) from None
        return memoryview(data).nbytes

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._stream:
                self._stream.write(self._encoder.encode("", final=True))
