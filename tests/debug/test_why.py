import pytest
from support import EXAMPLES, write


def test_lines_values_and_output(here, tmp_path):
    write("a.txt", "x y\nz\nx x\n")
    write("b.txt", "y\nx\n")
    out = here("why", EXAMPLES / "wordcount.py", "a.txt", "b.txt", "--key", "x").out
    assert out.replace(f"{tmp_path}/", "").splitlines() == [
        "Input: 3 records",
        "  a.txt:1: 'x y'",
        "      -> ('x', 1)",
        "  a.txt:3: 'x x'",
        "      -> ('x', 1), ('x', 1)",
        "  b.txt:2: 'x'",
        "      -> ('x', 1)",
        "Key 'x'",
        "  reached reduce, after the combiner: 4",
        "  came out: ('x', 4)",
    ]


@pytest.mark.parametrize("key", ["dd", "99999"])
def test_the_key_may_be_the_output_s_or_the_shuffle_s(here, key):
    out = here("why", EXAMPLES / "sort.py", EXAMPLES / "data" / "sort.txt", "--key", key).out
    assert "sort.txt:4: 'dd 99999'" in out
    assert "came out: ('dd', 99999)" in out


@pytest.mark.parametrize("key", ["2,n", "(2, 'n')", "2\tn"])
def test_a_chain_is_followed_back_to_its_lines(here, key):
    write(
        "job.py",
        """
        import howdah
        from support import WordCount
        class Histogram(howdah.Job):
            def map(self, word, count):
                yield (count, "n"), word
            def reduce(self, key, words):
                yield key, len(words)
        both = howdah.chain(WordCount, Histogram)
        """,
    )
    out = here("why", "job.py", write("in", "a b\nc\nd\na d\n"), "--key", key).out
    assert [line.split("/in:")[1] for line in out.splitlines() if "/in:" in line] == ["1: 'a b'", "3: 'd'", "4: 'a d'"]
    assert "reached reduce: 'a', 'd'" in out


def test_a_vectorised_job(here):
    out = here("why", EXAMPLES / "batch" / "wordcount.py", write("in", "y\n" * 99 + "x y\n"), "--key", "x").out
    assert "Input: 1 record\n" in out
    assert "in:100: 'x y'" in out
    assert "came out: ('x', 1)" in out


def test_long_answers_are_cut_and_unknown_keys_explained(here):
    write("in", "apple\n" * 50)
    out = here("why", "wordcount", "in", "--key", "apple", "--lines", 2).out
    assert out.count("/in:") == 2
    assert "--lines N shows more" in out
    assert "Did you mean apple?" in here("why", "wordcount", "in", "--key", "aple", status=1).err
    assert "--key" in here("why", "wordcount", "in", status=2).err
