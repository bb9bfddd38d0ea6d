"""Each module here is a suite, found by its name. Its docstring is its help, and it has two functions:

add_arguments(parser: ArgumentParser) -> None
run(args: Namespace, bench: Bench, report: Report) -> None
"""
