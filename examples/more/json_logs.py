"""Requests, errors and median time for each path, with dataclass values: python json_logs.py data/requests.jsonl out"""

from dataclasses import dataclass
from statistics import median_low

import howdah


@dataclass
class Request:
    user: str
    status: int
    milliseconds: float


class Latency(howdah.Job):
    input_format = "jsonl"
    reducers = "auto"

    def map(self, offset, entry):
        yield entry["path"], Request(entry["user"], entry["status"], entry["ms"])

    def reduce(self, path, requests):
        errors = sum(request.status >= 500 for request in requests)
        yield path, (len(requests), errors, median_low(request.milliseconds for request in requests))


if __name__ == "__main__":
    Latency.main()
