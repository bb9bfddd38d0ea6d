"""The words that follow each word, with dict values: python stripes.py ../data/wordcount.txt out"""

from itertools import pairwise

import howdah


class Stripes(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        stripes = {}
        for word, following in pairwise(line.split()):
            stripe = stripes.setdefault(word, {})
            stripe[following] = stripe.get(following, 0) + 1
        yield from stripes.items()

    def combine(self, word, stripes):
        yield word, merged(stripes)

    def reduce(self, word, stripes):
        yield word, dict(sorted(merged(stripes).items()))


def merged(stripes):
    total = {}
    for stripe in stripes:
        for following, count in stripe.items():
            total[following] = total.get(following, 0) + count
    return total


if __name__ == "__main__":
    Stripes.main()
