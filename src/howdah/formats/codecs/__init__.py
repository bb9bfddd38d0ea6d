"""Compression, chosen by a file's suffix as in Hadoop. Each library is imported when it is first used."""

from __future__ import annotations

from howdah.conf import Configuration, keys
from howdah.errors import UsageError, did_you_mean
from howdah.formats.codecs.blocks import Lz4, Snappy
from howdah.formats.codecs.codec import Codec, Damage, TooLarge
from howdah.formats.codecs.members import Bzip2, Deflate, Gzip, Zstd

__all__ = ["CODECS", "Codec", "Damage", "TooLarge", "for_file", "for_output", "named"]

SHORT_KEY = "howdah.output.compress"
"""Says both whether and how to compress, as `--compress` does."""

CODECS: tuple[Codec, ...] = (Gzip(), Bzip2(), Deflate(), Zstd(), Snappy(), Lz4())
_BY_SUFFIX = {codec.suffix: codec for codec in CODECS}
_BY_NAME = {name.lower(): codec for codec in CODECS for name in (codec.name, codec.suffix[1:], codec.java_class)}


def for_file(name: str) -> Codec | None:
    return _BY_SUFFIX.get(name[name.rfind(".") :].lower())


def named(name: str) -> Codec | None:
    """By a short name, a suffix, or Hadoop's class with or without its package."""
    word = name.strip().lower().removeprefix("org.apache.hadoop.io.compress.").removesuffix("codec")
    return _BY_NAME.get(word) or _BY_NAME.get(f"org.apache.hadoop.io.compress.{word}codec")


def for_output(conf: Configuration, default: str = "deflate") -> Codec | None:
    """`default` is for settings that turn compression on and name no codec."""
    if SHORT_KEY in conf and conf.layer(SHORT_KEY) >= conf.layer(keys.COMPRESS):
        key = SHORT_KEY
    elif conf.flag(keys.COMPRESS):
        key = keys.COMPRESS_CODEC
    else:
        return None
    name = conf.get(key, default).strip()
    codec = named(name)
    if codec is None and name.lower() != "none":
        names = [codec.name for codec in CODECS]
        raise UsageError(
            f"{conf.describe(key)} is not a codec that Howdah has.{did_you_mean(name, names)} "
            f"Use {', '.join(names)} or none."
        )
    return codec
