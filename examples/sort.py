"""Lines of `name score`, highest score first: python sort.py data/sort.txt out"""

import howdah


class SortByScore(howdah.Job):
    reducers = "auto"
    descending = True
    total_order = True

    def map(self, offset, line):
        name, score = line.split(" ")
        yield int(score), name

    def reduce(self, score, names):
        for name in names:
            yield name, score


if __name__ == "__main__":
    SortByScore.main()
