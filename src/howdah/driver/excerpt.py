"""`--limit` and `--sample`: choosing a part of the input without reading the rest."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from howdah import counters
from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.formats import InputFile, InputFormat, ReadContext, Split
from howdah.fs import Storage
from howdah.plan import JobSpec
from howdah.units import KIB

_WINDOW_BYTES = 256 * KIB
_SMALLEST_WINDOW = 256
_FEWEST_WINDOWS, _MOST_WINDOWS = 32, 1024


def excerpt(
    spec: JobSpec, files: Sequence[InputFile], context: ReadContext, notice: Callable[[str], None]
) -> list[Split]:
    """Each named input is cut on its own, so that a join still has both sides."""
    conf = context.conf
    fraction, limit = _fraction(conf), conf.integer(keys.LIMIT, minimum=1)
    chosen: list[Split] = []
    for name, source in spec.sources.items():
        own = [file for file in files if file.input_name == name]
        splits = _spread(source.format, own, fraction, conf) if fraction < 1 else list(map(Split.whole, own))
        chosen += counted(source.format, splits, limit, conf) if limit else splits
    first = "the first record" if limit == 1 else f"the first {limit:,} records"
    parts = [first] * bool(limit) + [f"a sample of about {fraction * 100:g}%"] * (fraction < 1)
    if parts:
        each = "each input" if len(spec.sources) > 1 else "the input"
        notice(f"Using only part of the input: {' of '.join(parts)} of {each}. The result is for that part alone.")
    return chosen


def counted(format: InputFormat, splits: Sequence[Split], limit: int, conf: Configuration) -> list[Split]:
    """The splits' first `limit` records, as splits whose own `limit` is just what each holds."""
    chosen = []
    for split in splits:
        wanted, count = min(limit, split.limit or limit), 0
        for size, _ in _batch_sizes(format, split, conf):
            if (count := min(wanted, count + size)) == wanted:
                break
        chosen += [split._replace(limit=count)] if count else []
        if not (limit := limit - count):
            break
    return chosen


def _fraction(conf: Configuration) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (fraction := float(conf.get(keys.SAMPLE, "1"))) <= 1:
            return fraction
    raise UsageError(f"{conf.describe(keys.SAMPLE)} must be a fraction above 0 and at most 1, such as 0.01.")


def _spread(format: InputFormat, files: Sequence[InputFile], fraction: float, conf: Configuration) -> list[Split]:
    """Equal windows, evenly spaced over the files laid end to end. They depend on the files alone."""
    total = sum(file.size for file in files)
    wanted = math.ceil(total * fraction)
    windows = min(max(_FEWEST_WINDOWS, wanted // _WINDOW_BYTES), _MOST_WINDOWS, max(1, wanted // _SMALLEST_WINDOW))
    width, stride = max(1, wanted // windows), max(1, total // windows)
    splits: list[Split] = []
    passed = 0
    for file in files:
        starts = range(-(passed % stride), file.size, stride)
        passed += file.size
        if format.splittable(file, conf):
            ranges = [(max(0, start), min(file.size, start + width)) for start in starts]
            splits += [Split(file, start, end - start) for start, end in ranges if start < end]
        elif file.size > stride:
            splits += _head(format, file, fraction, conf)
        elif starts and starts[0] + width > 0:
            splits.append(Split.whole(file))
    if counted(format, splits, 1, conf):
        return splits
    return [split for file in files for split in _head(format, file, fraction, conf)]  # Its blocks all fell between.


def _head(format: InputFormat, file: InputFile, fraction: float, conf: Configuration) -> list[Split]:
    """A file that cannot be cut can only be read from its start. Readers read ahead, so a small one is counted."""
    count = read = 0
    for size, bytes_read in _batch_sizes(format, Split.whole(file), conf):
        if read < bytes_read and fraction * file.size <= read:
            break
        count, read = count + size, bytes_read
    limit = math.ceil(count * min(1.0, fraction * file.size / (read or file.size or 1)))
    return [Split(file, 0, file.size, limit=limit)] if limit else []


def _batch_sizes(format: InputFormat, split: Split, conf: Configuration) -> Iterator[tuple[int, int]]:
    """Each with the bytes read so far. A record that cannot be read is left for its task to report."""
    storage = Storage(conf)
    for batch in format.read(split, ReadContext(storage, lambda error: None)):
        yield len(batch.keys), storage.counters.value(counters.BYTES_READ)
