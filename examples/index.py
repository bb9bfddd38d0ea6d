"""The documents that hold each word, from lines of `document<tab>text`: python index.py data/index.txt out"""

import howdah


class InvertedIndex(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        document, text = line.split("\t")
        number = int(document)
        for word in text.split():
            yield word, number

    def reduce(self, word, documents):
        yield word, ",".join(map(str, sorted(set(documents))))


if __name__ == "__main__":
    InvertedIndex.main()
