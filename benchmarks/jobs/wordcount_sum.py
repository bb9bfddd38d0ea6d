"""Word count with a generator map and the built-in sum."""

import howdah


class WordCount(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        for word in line.split():
            yield word, 1

    reduce = howdah.Sum
