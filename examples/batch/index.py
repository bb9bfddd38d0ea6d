"""The documents that hold each word, from lines of `document<tab>text`: python index.py ../data/index.txt out"""

import polars as pl

import howdah


class InvertedIndex(howdah.Job):
    reducers = "auto"

    def map_batch(self, frame):
        document, text = frame["line"].str.split_exact("\t", 1).struct.unnest()
        postings = pl.DataFrame({"word": text.str.split(" "), "document": document.cast(int)})
        return postings.explode("word").filter(pl.col("word") != "")

    reduce = pl.col("document").unique().sort().cast(str).str.join(",")


if __name__ == "__main__":
    InvertedIndex.main()
