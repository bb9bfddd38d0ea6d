"""The jobs of examples/more, written once for three engines: more_jobs.py loop|dask|spark JOB INPUT OUTPUT [TABLE]."""

import heapq
import json
import math
import re
import sys
from dataclasses import dataclass
from itertools import pairwise
from operator import add, itemgetter
from statistics import median_low

from engines import ENGINES

HAN = re.compile("[\u4e00-\u9fff]+")


def pairs(on, source):
    counts = on.count(on.flat_map(on.lines(source), lambda line: pairwise(line.split())))
    return on.map(counts, lambda item: f"{item[0][0]}\t{item[0][1]}\t{item[1]}")


def stripes(on, source):
    def of_line(line):
        found = {}
        for word, following in pairwise(line.split()):
            stripe = found.setdefault(word, {})
            stripe[following] = stripe.get(following, 0) + 1
        return found.items()

    def merge(total, stripe):
        for following, count in stripe.items():
            total[following] = total.get(following, 0) + count
        return total

    totals = on.fold(on.flat_map(on.lines(source), of_line), merge)
    return on.map(totals, lambda item: f"{item[0]}\t{json.dumps(dict(sorted(item[1].items())), ensure_ascii=False)}")


def tfidf(on, source):
    def terms(line):
        document, text = line.split("\t")
        number = int(document)
        return [(number, word) for word in text.split()]

    def frequencies(item):
        document, counts = item
        length = sum(count for _, count in counts)
        return [(word, (document, count / length)) for word, count in counts]

    def weights(item):
        word, found = item
        rarity = math.log(documents / len(found))
        return [f"{word}\t{document}\t{frequency * rarity:.4f}" for document, frequency in found]

    documents = on.size(on.lines(source))
    counts = on.map(on.count(on.flat_map(on.lines(source), terms)), lambda item: (item[0][0], (item[0][1], item[1])))
    return on.flat_map(on.group(on.flat_map(on.group(counts), frequencies)), weights)


def pagerank(on, source):
    def parse(line):
        page, *links = map(int, line.split())
        return page, (1.0, links)

    def spread(item):
        page, (rank, links) = item
        return [(page, links), *[(link, rank / len(links)) for link in links]]

    def gather(item):
        links, shares = [], []
        for received in item[1]:
            if isinstance(received, list):
                links = received
            else:
                shares.append(received)
        return item[0], (1 - 0.85 + 0.85 * math.fsum(shares), links)

    graph = on.map(on.lines(source), parse)
    for _ in range(3):
        graph = on.map(on.group(on.flat_map(graph, spread)), gather)
    return on.map(graph, lambda item: f"{item[0]}\t{item[1][0]:.4f}")


def kmeans(on, source):
    def recentred(centres):
        def nearest(line):
            point = list(map(float, line.split(",")))
            distances = [math.dist(point, centre) for centre in centres]
            return distances.index(min(distances)), (1, point)

        sums = on.fold(on.map(on.lines(source), nearest), lambda a, b: (a[0] + b[0], list(map(add, a[1], b[1]))))
        return [(number, [round(x / count, 4) for x in totals]) for number, (count, totals) in sorted(on.collect(sums))]

    found = [(number, [10.0 * number] * 4) for number in range(8)]
    for _ in range(3):
        found = recentred([centre for _, centre in found])
    return [f"{number}\t{centre}" for number, centre in found]


def top(on, source):
    counts = on.collect(on.count(on.flat_map(on.lines(source), str.split)))
    return [f"{word}\t{count}" for word, count in heapq.nsmallest(100, counts, lambda item: (-item[1], item[0]))]


def map_join(on, source, products):
    with open(products, encoding="utf-8") as lines:
        table = {product: (name, int(cents)) for product, name, cents in (line.split(",") for line in lines)}

    def priced(line):
        order, product, quantity = line.split(",")
        name, cents = table[product]
        return f"{order}\t{name}\t{cents * int(quantity)}"

    return on.map(on.lines(source), priced)


@dataclass
class Request:
    user: str
    status: int
    milliseconds: float


def json_logs(on, source):
    def parse(line):
        entry = json.loads(line)
        return entry["path"], Request(entry["user"], entry["status"], entry["ms"])

    def summary(item):
        path, requests = item
        errors = sum(request.status >= 500 for request in requests)
        return f"{path}\t{len(requests)}\t{errors}\t{median_low(request.milliseconds for request in requests)}"

    return on.map(on.group(on.map(on.lines(source), parse)), summary)


def chinese(on, source):
    def of_line(line):
        return [run[at : at + 2] for run in HAN.findall(line) for at in range(len(run) - 1)]

    return on.map(on.count(on.flat_map(on.lines(source), of_line)), lambda item: f"{item[0]}\t{item[1]}")


def terasort(on, source):
    return on.sort(on.lines(source), itemgetter(slice(10)))


if __name__ == "__main__":
    import more_jobs  # By this name, workers can find Request.

    name, job, source, target, *more = sys.argv[1:]
    engine = ENGINES[name]()
    result = getattr(more_jobs, job)(engine, source, *more)
    (ENGINES["loop"]() if isinstance(result, list) else engine).save(result, target)
