"""Running on a Hadoop cluster.

`rest`, `streaming`, `rest_submission` and `java_client` submit and follow any Streaming job. `runner` and `task`
make such a job run Howdah's tasks.
"""
