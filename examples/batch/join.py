"""Each customer's total, from lines of `C,id,name` and `O,id,cents`: python join.py ../data/join.txt out"""

import polars as pl

import howdah


class Spending(howdah.Job):
    reducers = "auto"

    def map_batch(self, frame):
        tag, customer, field = frame["line"].str.split_exact(",", 2).struct.unnest()
        return pl.select(
            customer=customer.cast(int),
            name=pl.when(tag == "C").then(field),
            cents=pl.when(tag == "O").then(field).cast(int),
        )

    reduce = [pl.col("name").last(ignore_nulls=True), pl.col("cents").sum()]


if __name__ == "__main__":
    Spending.main()
