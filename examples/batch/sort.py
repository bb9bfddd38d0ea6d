"""Lines of `name score`, highest score first: python sort.py ../data/sort.txt out"""

import polars as pl

import howdah


class SortByScore(howdah.Job):
    reducers = "auto"
    descending = True
    total_order = True

    def map_batch(self, frame):
        name, score = frame["line"].str.split_exact(" ", 1).struct.unnest()
        return pl.DataFrame({"score": score.cast(int), "name": name})

    def reduce_batch(self, frame):
        return frame.select("name", "score")


if __name__ == "__main__":
    SortByScore.main()
