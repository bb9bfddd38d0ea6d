"""Each user's sessions and article views, from `user<tab>time<tab>page`: python sessions.py data/sessions.txt out"""

import howdah


class Sessions(howdah.Job):
    gap = howdah.Option(1800, help="Seconds of silence that end a session.")

    reducers = "auto"
    sort_values = True

    def map(self, offset, line):
        user, time, page = line.split("\t")
        yield user, (int(time), page)

    def reduce(self, user, visits):
        last = sessions = articles = 0
        for time, page in visits:
            sessions += time - last > self.gap
            articles += page.startswith("/p/a")
            last = time
        yield user, (sessions, articles)


if __name__ == "__main__":
    Sessions.main()
