"""Under a low memory limit, text is read a little at a time, and not only cut up afterwards."""

import dataclasses

import polars as pl
import pytest
from formats.reading import opened

from howdah import formats


@pytest.mark.parametrize("name", ["text", "key-value", "csv", "jsonl"])
def test_frames_follow_the_wanted_size_and_hold_the_same_rows(name, tmp_path):
    path = tmp_path / "input"
    lines = (f'{{"n": {n}}}' if name == "jsonl" else f"{n:05},\t{n:05}" for n in range(20_000))
    path.write_text("".join(f"{line}\n" for line in ["a,b"] * (name == "csv") + list(lines)))
    file, context = opened(path)

    def frames(context):
        return [batch.frame for batch in formats.input_format(name).read_frames(formats.Split.whole(file), context)]

    large, small = frames(context), frames(dataclasses.replace(context, frame_bytes=20_000))
    assert max(map(len, small)) < 2000 < max(map(len, large))
    assert pl.concat(small).equals(pl.concat(large))
