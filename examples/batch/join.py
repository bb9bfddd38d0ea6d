"""Each customer's total, from lines of `C,id,name` and `O,id,cents`: python join.py ../data/join.txt out"""

import polars as pl

import howdah
from howdah.formats import Csv


class Spending(howdah.Job):
    input_format = Csv(columns=["tag", "customer", "field"], quote=None)
    reducers = "auto"

    def map_batch(self, frame):
        tag, field = pl.col("tag"), pl.col("field")
        return frame.select(
            pl.col("customer").cast(int),
            name=pl.when(tag == "C").then(field),
            cents=pl.when(tag == "O").then(field).cast(int),
        )

    reduce = [pl.col("name").last(ignore_nulls=True), pl.col("cents").sum()]


if __name__ == "__main__":
    Spending.main()
