"""Reaching the web services of a cluster's daemons."""

import os

import requests


def direct_session() -> requests.Session:
    """A web proxy is no way to a cluster, whose HDFS must be reached directly too."""
    session = requests.Session()
    session.trust_env = False
    session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    return session
