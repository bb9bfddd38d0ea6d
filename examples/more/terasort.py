"""Lines of raw bytes, sorted by their first ten: python terasort.py ../data/wordcount.txt out"""

import howdah


class TeraSort(howdah.Job):
    input_format = "raw-text"
    reducers = "auto"
    total_order = True

    def map(self, offset, line):
        yield line[:10], line[10:]

    def reduce(self, key, rests):
        for rest in rests:
            yield key + rest, None


if __name__ == "__main__":
    TeraSort.main()
