import gzip

import pytest
from support import write

import howdah

NUMBERS = "".join(f"{number:07}\n" for number in range(200_000)).encode()


class Numbers(howdah.Job):
    def map(self, offset, line):
        yield int(line), None


def numbers(result):
    return [number for number, _ in result]


def bytes_read(result):
    return result.counters["File Input Format Counters"]["Bytes Read"]


def test_a_limit_takes_the_first_records_across_files_and_says_so(tmp_path, capfd):
    files = [write(tmp_path / "a", "7\n8\n"), write(tmp_path / "b", NUMBERS), write(tmp_path / "c", b"\xff")]
    result = Numbers().run(files, limit=5, runner="inline")
    assert numbers(result) == [7, 8, 0, 1, 2]
    assert bytes_read(result) < len(NUMBERS) / 10
    assert "only part of the input: the first 5 records" in capfd.readouterr().err


def test_a_limit_applies_to_the_first_step_of_a_chain(tmp_path):
    class Triple(howdah.Job):
        def map(self, offset, line):
            yield from [(offset, line)] * 3

    result = howdah.chain(Triple, Numbers).run(write(tmp_path / "in", "1\n2\n3\n"), limit=2)
    assert numbers(result) == [1, 1, 1, 2, 2, 2]


def test_a_sample_is_spread_repeatable_and_reads_little(tmp_path):
    file = write(tmp_path / "in", NUMBERS)
    result = Numbers().run(file, sample=0.01, runner="inline")
    found = numbers(result)
    assert 1900 < len(found) < 2100
    assert found == sorted(set(found))
    assert {number // 20_000 for number in found} == set(range(10))
    assert bytes_read(result) < len(NUMBERS) / 4
    assert numbers(Numbers().run(file, sample=0.01, workers=2)) == found


def test_a_sample_of_files_that_cannot_be_cut(tmp_path):
    whole = write(tmp_path / "whole.gz", gzip.compress(NUMBERS, 1))
    assert 10_000 < len(numbers(Numbers().run(whole, sample=0.1, runner="inline"))) < 30_000
    for number in range(400):
        write(tmp_path / "many" / f"{number:03}.gz", gzip.compress(b"%03d\n" % number * 10))
    found = numbers(Numbers().run(tmp_path / "many", sample=0.1, runner="inline"))
    assert 200 < len(found) < 600
    assert max(found) > 200


@pytest.mark.parametrize("setting", [{"sample": 0}, {"sample": 5}, {"sample": "1%"}, {"sample": "nan"}, {"limit": 0}])
def test_nonsense_is_refused(tmp_path, setting):
    with pytest.raises(howdah.UsageError, match="must be"):
        Numbers().run(write(tmp_path / "in", "1\n"), **setting)


@pytest.mark.parametrize("format", ["records", "sequencefile", "parquet"])
def test_parts_of_binary_files(tmp_path, format):
    class Copy(howdah.Job):
        input_format = format

    lines = write(tmp_path / "in", NUMBERS)
    howdah.chain(type("Write", (howdah.Job,), {"output_format": format})).run(lines, tmp_path / "out", runner="inline")
    assert len(list(Copy().run(tmp_path / "out", limit=3, runner="inline"))) == 3
    assert 10_000 < len(list(Copy().run(tmp_path / "out", sample=0.1, runner="inline"))) < 40_000


def test_a_sample_of_an_empty_file_is_empty(tmp_path):
    assert numbers(Numbers().run(write(tmp_path / "in", ""), sample=0.1, runner="inline")) == []
