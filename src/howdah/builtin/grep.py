import re
from collections.abc import Iterator, Sequence

import howdah


def _compiled(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None


class Search(howdah.Job):
    """Count each distinct match of a regular expression, and list them most frequent first, as Hadoop's grep does."""

    pattern = howdah.Option(type=_compiled, help="A Python regular expression.")
    group = howdah.Option(0, help="Count this group of each match.")

    def map_setup(self) -> None:
        self.matches = re.compile(self.pattern).finditer

    def map(self, offset: object, line: str) -> Iterator[tuple[str, int]]:
        for match in self.matches(line):
            if (text := match[self.group]) is not None:
                yield text, 1

    def reduce(self, text: str, counts: Sequence[int]) -> Iterator[tuple[str, int]]:
        yield text, sum(counts)

    combine = reduce


class MostFrequentFirst(howdah.Job):
    reducers = 1
    descending = True
    sort_values = True

    def map(self, text: str, count: int) -> Iterator[tuple[int, str]]:
        yield count, text

    def reduce(self, count: int, texts: Sequence[str]) -> Iterator[tuple[int, str]]:
        for text in texts:
            yield count, text


grep = howdah.chain(Search, MostFrequentFirst, job_name="Grep")
