from collections.abc import Iterator, Sequence

import howdah


class WordCount(howdah.Job):
    """Count words. They are split as by Java's StringTokenizer: at spaces, tabs, line ends and form feeds only."""

    def map(self, offset: object, line: str) -> Iterator[tuple[str, int]]:
        if not line.isprintable():
            line = line.replace("\t", " ").replace("\f", " ").replace("\n", " ").replace("\r", " ")
        for word in line.split(" "):
            if word:
                yield word, 1

    def reduce(self, word: str, counts: Sequence[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    combine = reduce
