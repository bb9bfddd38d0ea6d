"""A few operations on a collection, each done as its engine's users would do it."""

import os
import sys
from collections import Counter, defaultdict
from itertools import chain
from operator import add, itemgetter
from pathlib import Path

CORES = os.cpu_count() or 1


def spark_context(name, *modules):
    from pyspark import SparkConf, SparkContext

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = [
        ("spark.ui.enabled", "false"),
        ("spark.driver.memory", "4g"),
        ("spark.python.worker.memory", "2g"),
        ("spark.driver.host", "127.0.0.1"),
        ("spark.driver.bindAddress", "127.0.0.1"),
    ]
    files = [str(Path(__file__).with_name(module)) for module in modules]
    master = os.environ.get("BENCHMARK_SPARK_MASTER", f"local[{CORES}]")
    return SparkContext(master, name, pyFiles=files, conf=SparkConf().setAll(settings))


class Loop:
    """One process, with everything in memory."""

    def lines(self, source):
        for path in sorted(Path(source).iterdir()):
            with path.open(encoding="utf-8") as file:
                yield from file.read().split("\n")[:-1]

    def map(self, items, function):
        return map(function, items)

    def flat_map(self, items, function):
        return chain.from_iterable(map(function, items))

    def count(self, items):
        return Counter(items).items()

    def fold(self, pairs, function):
        totals = {}
        for key, value in pairs:
            totals[key] = function(totals[key], value) if key in totals else value
        return totals.items()

    def group(self, pairs):
        groups = defaultdict(list)
        for key, value in pairs:
            groups[key].append(value)
        return groups.items()

    def sort(self, items, key):
        return sorted(items, key=key)

    def size(self, items):
        return sum(1 for _ in items)

    def collect(self, items):
        return items

    def save(self, lines, target):
        os.mkdir(target)
        with open(f"{target}/part-0", "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


class Dask:
    """Bags cannot sort."""

    def lines(self, source):
        import dask.bag

        return dask.bag.read_text(f"{source}/*").map(str.rstrip, "\n")

    def map(self, items, function):
        return items.map(function)

    def flat_map(self, items, function):
        return items.map(function).flatten()

    def count(self, items):
        return items.frequencies()

    def fold(self, pairs, function):
        return pairs.foldby(0, lambda a, b: (a[0], function(a[1], b[1]))).pluck(1)

    def group(self, pairs):
        groups = pairs.groupby(itemgetter(0), shuffle="disk")
        return groups.starmap(lambda key, group: (key, list(map(itemgetter(1), group))))

    def size(self, items):
        return items.count().compute()

    def collect(self, items):
        return items.compute()

    def save(self, lines, target):
        lines.to_textfiles(f"{target}/part-*", last_endline=True)


class Spark:
    def __init__(self):
        self.context = spark_context("more", "more_jobs.py", "engines.py")

    def lines(self, source):
        return self.context.textFile(source)

    def map(self, items, function):
        return items.map(function)

    def flat_map(self, items, function):
        return items.flatMap(function)

    def count(self, items):
        return self.fold(items.map(lambda item: (item, 1)), add)

    def fold(self, pairs, function):
        return pairs.reduceByKey(function, CORES)

    def group(self, pairs):
        return pairs.groupByKey(CORES * 2)

    def sort(self, items, key):
        return items.sortBy(key, numPartitions=CORES * 2)

    def size(self, items):
        return items.count()

    def collect(self, items):
        return items.collect()

    def save(self, lines, target):
        lines.saveAsTextFile(target)


ENGINES = {"loop": Loop, "dask": Dask, "spark": Spark}
