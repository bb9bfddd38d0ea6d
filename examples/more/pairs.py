"""How often each word follows another, with tuple keys: python pairs.py ../data/wordcount.txt out"""

from itertools import pairwise

import howdah


class WordPairs(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        for pair in pairwise(line.split()):
            yield pair, 1

    reduce = howdah.Sum


if __name__ == "__main__":
    WordPairs.main()
