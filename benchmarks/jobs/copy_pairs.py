"""Pass every pair through a `map` written in Python, to the output format."""

import howdah


class CopyPairs(howdah.Job):
    input_format = "key-value"
    rows = howdah.Option(False, help="Yield each pair as a dict.")

    def map(self, key, value):
        yield (None, {"key": key, "value": value}) if self.rows else (key, value)
