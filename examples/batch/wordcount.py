"""How often each word occurs: python wordcount.py ../data/wordcount.txt out"""

import polars as pl

import howdah


class WordCount(howdah.Job):
    reducers = "auto"

    def map_batch(self, frame):
        return frame.select(word=pl.col("line").str.split(" ").explode()).filter(pl.col("word") != "")

    reduce = howdah.Count


if __name__ == "__main__":
    WordCount.main()
