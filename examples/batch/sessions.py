"""Each user's sessions and article views, from `user<tab>time<tab>page`: python sessions.py ../data/sessions.txt out"""

import polars as pl

import howdah
from howdah.formats import Tsv


class Sessions(howdah.Job):
    gap = howdah.Option(1800, help="Seconds of silence that end a session.")

    input_format = Tsv(columns=["user", "time", "page"], quote=None)
    reducers = "auto"
    sort_values = True

    def map_batch(self, frame):
        return frame.select("user", pl.col("time").cast(int), is_article=pl.col("page").str.starts_with("/p/a"))

    def reduce_batch(self, frame):
        user, time = pl.col("user"), pl.col("time")
        starts = user.ne_missing(user.shift()) | (time.diff() > self.gap)
        return frame.with_columns(time=starts).group_by(user, maintain_order=True).sum()


if __name__ == "__main__":
    Sessions.main()
