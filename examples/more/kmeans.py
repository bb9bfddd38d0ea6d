"""k-means in a driver loop, from lines of comma-separated coordinates: python kmeans.py data/points.txt out"""

import math
import sys

import howdah


class Recentre(howdah.Job):
    """One round. A value is a number of points and the sums of their coordinates."""

    centres = howdah.Option([])

    def map(self, offset, line):
        point = list(map(float, line.split(",")))
        distances = [math.dist(point, centre) for centre in self.centres]
        yield distances.index(min(distances)), (1, point)

    def combine(self, number, sums):
        counts, points = zip(*sums, strict=True)
        yield number, (sum(counts), list(map(sum, zip(*points, strict=True))))

    def reduce(self, number, sums):
        for _, (count, totals) in self.combine(number, sums):
            yield number, [round(total / count, 4) for total in totals]


def main(source, output, rounds=3):
    centres = [[10.0 * number] * 4 for number in range(8)]
    for _ in range(rounds - 1):
        centres = [centre for _, centre in Recentre(centres=centres).run(source)]
    Recentre(centres=centres).run(source, output)


if __name__ == "__main__":
    main(*sys.argv[1:3])
