"""Driving a binary format or a codec directly, and damaging its files."""

import io
import itertools
import random
import tracemalloc
from contextlib import contextmanager

import pytest
from support import ROOT

from howdah.columns import Items, Pairs
from howdah.conf import Configuration
from howdah.formats import InputFile, ReadContext, Split
from howdah.fs import Storage

COMPRESS = "howdah.output.compress"
TYPE = "mapreduce.output.fileoutputformat.compress.type"


class Kept(io.BytesIO):
    def close(self):
        pass


def sample(name):
    path = ROOT.parent / "shared" / "samples" / name
    if not path.exists():
        pytest.skip("needs the sample files")
    return path


def conf_of(values=None):
    return Configuration().with_values(values or {})


def encoded(format, pairs, conf=None, step=1000):
    """The file that holds the pairs, when they are written `step` at a time."""
    stream = Kept()
    writer = format.writer(stream, conf_of(conf))
    for start in range(0, len(pairs), step):
        writer.write(Pairs(*map(Items.from_list, zip(*pairs[start : start + step], strict=True))))
    writer.close()
    return stream.getvalue()


def splits_of(path, size=None, conf=None, **options):
    context = ReadContext(Storage(conf_of(conf)), **options)
    file = InputFile.of(context.storage.status(context.storage.resolve(path)))
    size = size or max(1, file.size)
    return [(Split(file, at, min(size, file.size - at)), context) for at in range(0, max(1, file.size), size)]


def read(format, path, size=None, conf=None, **options):
    """The pairs of every split of that size."""
    batches = itertools.chain.from_iterable(itertools.starmap(format.read, splits_of(path, size, conf, **options)))
    return [pair for keys, values, _ in batches for pair in zip(keys, values, strict=True)]


def frames(format, path, size=None):
    return [batch.frame for split in splits_of(path, size) for batch in format.read_frames(*split)]


def damaged(data, count, seed=1):
    """Copies with a flipped bit, an extreme size, noise, a gap or no end."""
    rng = random.Random(seed)
    for _ in range(count):
        at = rng.randrange(len(data))
        extreme = rng.choice([b"\x7f\xff\xff\xff", b"\xff\xff\xff\xff\x07", b"\x88\x7f" + b"\xff" * 7, bytes(4)])
        patch = rng.choice([bytes([data[at] ^ 1 << rng.randrange(8)]), extreme, rng.randbytes(6)])
        rest = rng.choice([patch + data[at + len(patch) :]] * 4 + [data[at + rng.randint(1, 9) :], b""])
        if data[:at] + rest != data:
            yield data[:at] + rest


@contextmanager
def allocating_under(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes << 20
    finally:
        tracemalloc.stop()
