"""The most frequent words, in two steps: python top.py ../data/wordcount.txt out --size 3"""

import howdah


class CountWords(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        for word in line.split():
            yield word, 1

    reduce = howdah.Sum


class Highest(howdah.Job):
    size = howdah.Option(100, help="How many words to keep.")

    reducers = 1  # It counts what it has written, so it must see every key.
    descending = (True, False)
    written = 0

    def map(self, word, count):
        yield (count, word), None

    def reduce(self, key, nothing):
        if self.written < self.size:
            self.written += 1
            yield key[1], key[0]


top = howdah.chain(CountWords, Highest, job_name="Top words")


if __name__ == "__main__":
    top.main()
