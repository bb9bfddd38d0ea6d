"""PageRank in a driver loop, from lines of `page link link ...`: python pagerank.py data/links.txt out"""

import math
import sys

import howdah

DAMPING = 0.85


class Spread(howdah.Job):
    """One round. A page's value is its rank and its links."""

    reducers = "auto"

    def map(self, page, node):
        rank, links = node
        yield page, links
        for link in links:
            yield link, rank / len(links)

    def reduce(self, page, received):
        links, shares = [], []
        for item in received:
            if isinstance(item, list):
                links = item
            else:
                shares.append(item)
        yield page, (1 - DAMPING + DAMPING * math.fsum(shares), links)


class FirstSpread(Spread):
    def map(self, offset, line):
        page, *links = map(int, line.split())
        yield from super().map(page, (1.0, links))


class Report(howdah.Job):
    def map(self, page, node):
        yield page, f"{node[0]:.4f}"


def main(source, output, rounds=3):
    graph = FirstSpread().run(source)
    for _ in range(rounds - 1):
        graph = Spread().run(graph)
    Report().run(graph, output)


if __name__ == "__main__":
    main(*sys.argv[1:3])
