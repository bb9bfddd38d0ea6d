"""Lines of `name score`, highest score first: python sort.py ../data/sort.txt out"""

import polars as pl

import howdah
from howdah.formats import Csv


class SortByScore(howdah.Job):
    input_format = Csv(columns=["name", "score"], delimiter=" ", quote=None)
    reducers = "auto"
    descending = True
    total_order = True

    def map_batch(self, frame):
        return frame.select(pl.col("score").cast(int), "name")

    def reduce_batch(self, frame):
        return frame.select("name", "score")


if __name__ == "__main__":
    SortByScore.main()
