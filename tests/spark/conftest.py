"""A real standalone Spark. HOWDAH_TEST_SPARK names the folder of one that is already running."""

import importlib.util
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from services import require

from benchmarks import spark_cluster


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    require(sys.platform == "linux", "the Spark cluster needs Linux")
    require(shutil.which("java") and importlib.util.find_spec("pyspark"), "Spark needs Java and PySpark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        # Whatever Python the machine has, executors need the client's version. This one has no Howdah.
        patch.setenv("PYSPARK_PYTHON", os.path.realpath(sys.executable))
        if running := os.environ.get("HOWDAH_TEST_SPARK"):
            cluster = spark_cluster.SparkCluster(Path(running))
            yield cluster
            cluster.stop()
        else:
            with spark_cluster.running(tmp_path_factory.mktemp("spark")) as cluster:
                yield cluster


@pytest.fixture
def master(spark, isolated):
    """Its URL, for a client that builds the executors' libraries only once."""
    (spark.folder / "client-cache").mkdir(exist_ok=True)
    Path(os.environ["HOWDAH_HOME"], "cache").symlink_to(spark.folder / "client-cache")
    return spark.url


@pytest.fixture(scope="module")
def context(spark):
    """As a notebook has. It also spares each test the start of Spark."""
    from pyspark import SparkConf, SparkContext

    quick, handler = "-XX:TieredStopAtLevel=1", signal.getsignal(signal.SIGINT)
    settings = {"ui.enabled": "false", "driver.extraJavaOptions": quick, "executor.extraJavaOptions": quick}
    with SparkContext(spark.url, conf=SparkConf().setAll([(f"spark.{k}", v) for k, v in settings.items()])) as context:
        signal.signal(signal.SIGINT, handler)
        yield context
    with SparkContext._gateway.proc:
        SparkContext._gateway.close()
    SparkContext._gateway = SparkContext._jvm = None
