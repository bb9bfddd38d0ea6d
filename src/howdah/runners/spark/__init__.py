"""Running on Spark.

`runner` and `session` run on the client. `relay` runs in PySpark's workers, where it does what Hadoop Streaming does on
YARN, so `task` shares the yarn runner's attempts, blocks and mailbox.
"""
