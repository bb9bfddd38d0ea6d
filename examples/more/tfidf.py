"""Each word's weight in each document, in three steps: python tfidf.py ../data/index.txt out"""

import math

import howdah


class CountTerms(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        document, text = line.split("\t")
        number = int(document)
        for word in text.split():
            yield (number, word), 1

    reduce = howdah.Sum


class TermFrequency(howdah.Job):
    reducers = "auto"

    def map(self, term, count):
        document, word = term
        yield document, (word, count)

    def reduce(self, document, counts):
        self.count("corpus", "documents")
        length = sum(count for _, count in counts)
        for word, count in counts:
            yield word, (document, count / length)


class Weigh(howdah.Job):
    reducers = "auto"

    def reduce_setup(self):
        self.documents = self.previous.counters["corpus"]["documents"]

    def reduce(self, word, frequencies):
        rarity = math.log(self.documents / len(frequencies))
        for document, frequency in frequencies:
            yield (word, document), f"{frequency * rarity:.4f}"


tfidf = howdah.chain(CountTerms, TermFrequency, Weigh, job_name="TF-IDF")


if __name__ == "__main__":
    tfidf.main()
