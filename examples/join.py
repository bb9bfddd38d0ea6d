"""Each customer's total, from lines of `C,id,name` and `O,id,cents`: python join.py data/join.txt out"""

import howdah


class Spending(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        tag, customer, field = line.split(",")
        yield int(customer), (tag, field)

    def reduce(self, customer, rows):
        name, total = "", 0
        for tag, field in rows:
            if tag == "C":
                name = field
            else:
                total += int(field)
        yield customer, (name, total)


if __name__ == "__main__":
    Spending.main()
