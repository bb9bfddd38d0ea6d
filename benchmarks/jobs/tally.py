"""Count the records that reach `map`, and the characters of their values. Each task gives one line."""

import howdah


class Tally(howdah.Job):
    field = howdah.Option("", help="The field to measure, if the values are dicts.")

    def map_setup(self):
        self.records = self.characters = 0

    def map(self, key, value):
        self.records += 1
        self.characters += len(value[self.field] if self.field else value)

    def map_cleanup(self):
        yield self.records, self.characters
