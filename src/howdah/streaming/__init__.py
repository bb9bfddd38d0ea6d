"""Hadoop Streaming's command line: any executables as mapper, combiner and reducer."""
