# /// script
# dependencies = ["idna"]
# ///
import logging

import animal_rules
import idna

import howdah


class Animals(howdah.Job):
    files = ["legs.txt"]

    def map_setup(self):
        with open("legs.txt") as file:
            self.legs = dict(map(str.split, file))

    def map(self, offset, line):
        self.count("animals", animal_rules.initial(line))
        yield int(self.legs[line]), (idna.encode(line).decode(), offset, self.task.input_file)

    def partition(self, legs, reducers):
        return 0 if legs < 4 else reducers - 1

    def reduce(self, legs, animals):
        print("reporter:counter:printed,not counted,1")
        logging.info("reducing %d legs", legs)
        self.write("by-legs/count", legs, len(animals))
        yield legs, (list(animals), len(self.conf["service.password"]))
