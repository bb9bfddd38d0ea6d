"""Each year's highest valid reading in fixed-width weather records: python maxtemp.py ../data/maxtemp.txt out"""

import polars as pl

import howdah

MISSING = 9999


class MaxTemperature(howdah.Job):
    reducers = "auto"
    conf = {
        "mapreduce.output.fileoutputformat.compress": True,
        "mapreduce.output.fileoutputformat.compress.codec": "org.apache.hadoop.io.compress.GzipCodec",
    }

    def map_batch(self, frame):
        line = pl.col("line").str
        rows = frame.select(year=line.slice(15, 4), tenths=line.slice(87, 5).cast(int), quality=line.slice(92, 1))
        return rows.filter(pl.col("tenths") != MISSING, pl.col("quality").is_in(list("01459"))).drop("quality")

    reduce = howdah.Max


if __name__ == "__main__":
    MaxTemperature.main()
