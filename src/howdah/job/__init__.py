"""What a user writes: a Job, its options and inputs, and chains of jobs."""

from howdah.job.chains import Chain, chain
from howdah.job.declarations import Input, Option
from howdah.job.job import Job

__all__ = ["Chain", "Input", "Job", "Option", "chain"]
