"""Apache Hadoop's own daemons on one machine, for tests and benchmarks. Needs only the standard library."""
