"""Count each site's pages and their total length. There is no combiner, so every page reaches `reduce`."""

import howdah


class HotKey(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        site, page = line.split("\t")
        yield site, page

    def reduce(self, site, pages):
        count = length = 0
        for page in pages:
            count += 1
            length += len(page)
        yield site, (count, length)


if __name__ == "__main__":
    HotKey.main()
