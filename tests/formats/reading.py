"""Reading and writing through a format directly, which is quick enough to try every split size."""

import io
import pickle

from howdah import formats
from howdah.columns import Items, Pairs
from howdah.conf import Configuration
from howdah.fs import Storage


def opened(path, conf=None, bad=None):
    """The file, and a context that adds bad records to the list `bad` if there is one."""
    storage = Storage(Configuration().with_values(conf or {}))
    context = formats.ReadContext(storage) if bad is None else formats.ReadContext(storage, bad.append)
    return formats.InputFile.of(storage.status(storage.resolve(path))), context


def batches(path, format=None, size=None, *, conf=None, bad=None, frames=False):
    format = pickle.loads(pickle.dumps(formats.input_format(format)))
    file, context = opened(path, conf, bad)
    if not (size and format.splittable(file, context.conf)):
        size = max(1, file.size)
    for start in range(0, max(1, file.size), size):
        split = formats.Split(file, start, min(size, file.size - start))
        yield from (format.read_frames if frames else format.read)(split, context)


def records(*arguments, **options):
    return [pair for batch in batches(*arguments, **options) for pair in zip(batch.keys, batch.values, strict=True)]


def values(*arguments, **options):
    return [value for _, value in records(*arguments, **options)]


def rows(*arguments, named=False, **options):
    return [row for batch in batches(*arguments, frames=True, **options) for row in batch.frame.rows(named=named)]


def line_numbers(*arguments, **options):
    return [batch.place(at).line for batch in batches(*arguments, **options) for at in range(len(batch[0]))]


class _Kept(io.BytesIO):
    def close(self):
        pass


def written(pairs, format=None, each=None, conf=None):
    """The bytes of a file, when the writer is given `each` pairs at a time."""
    stream, each = _Kept(), each or max(1, len(pairs))
    writer = formats.output_format(format).writer(stream, Configuration().with_values(conf or {}))
    for start in range(0, len(pairs), each):
        writer.write(Pairs(*map(Items.from_list, zip(*pairs[start : start + each], strict=True))))
    writer.close()
    return stream.getvalue()
