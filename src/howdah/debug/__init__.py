"""Replay, check and why. Each arranges ordinary map and reduce tasks in this process, on a `Bench`."""
