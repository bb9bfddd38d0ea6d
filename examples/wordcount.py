"""How often each word occurs: python wordcount.py data/wordcount.txt out"""

import howdah


class WordCount(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        for word in line.split():
            yield word, 1

    def reduce(self, word, counts):
        yield word, sum(counts)

    combine = reduce


if __name__ == "__main__":
    WordCount.main()
