import howdah


class Count(howdah.Job):
    def map(self, offset, line):
        for word in line.split():
            self.count("words", "all")
            yield word, 1

    def reduce(self, word, counts):
        yield word, sum(counts)


class Share(howdah.Job):
    def map(self, word, count):
        yield word, count / self.previous.counters["words"]["all"]


if __name__ == "__main__":
    howdah.chain(Count, Share).main()
