"""Apache Spark with Delta and Iceberg, as a peer that reads and writes a table's folder."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from support.sessions import python_rows

SET_UP = Path(__file__).parents[2] / "scripts" / "spark_setup.sh"
LOOPBACK = "127.0.0.1"
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.memory": "1g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.ice.cache-enabled": "false",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # No table is in S3. Should a path ever say so, the request stays on this machine.
    "spark.hadoop.fs.s3a.endpoint": f"http://{LOOPBACK}:1",
    "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "spark.hadoop.fs.s3a.access.key": "dummy",
    "spark.hadoop.fs.s3a.secret.key": "dummy",
    # Otherwise it keeps every table and query that it has seen, until its heap is full.
    "spark.databricks.delta.delta.log.cacheSize": "4",
    "spark.sql.ui.retainedExecutions": "4",
    "spark.ui.retainedJobs": "4",
    "spark.ui.retainedStages": "4",
    # The tables are tiny, so planning and compiling are all of the cost.
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Duser.timezone=UTC"


def spark_home():
    return Path(subprocess.check_output([SET_UP], text=True).removesuffix("\n"))


def _take_pyspark_modules():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "pyspark"}


class Spark:
    """A local Spark, installed on first use. Rows are tuples of the values that Upwell would give.

    Upwell imports PySpark's client, which has the same name as the whole of PySpark. So use this only inside `active`.
    """

    def __init__(self, scratch, settings=None):
        self._home, self._modules = spark_home(), {}
        self.iceberg_folder = scratch / "iceberg"
        with self.active():
            self._start(scratch, settings)

    @contextmanager
    def active(self):
        """Makes `pyspark` the whole of PySpark."""
        client_modules = _take_pyspark_modules()
        sys.modules.update(self._modules)
        try:
            with mock.patch.object(sys, "path", [str(self._home / "python"), *sys.path]):
                yield self
        finally:
            self._modules = _take_pyspark_modules()
            sys.modules.update(client_modules)

    def _start(self, scratch, settings):
        home = self._home
        from pyspark.sql import SparkSession

        own = {
            "spark.sql.catalog.ice.warehouse": str(self.iceberg_folder),
            "spark.driver.extraClassPath": str(home / "jars" / "*"),
            "spark.driver.extraJavaOptions": JAVA_OPTIONS,
            "spark.local.dir": str(scratch),
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        }
        environment = {
            "PATH": os.environ["PATH"],
            "JAVA_HOME": str(home / "java"),
            "SPARK_HOME": str(home / "python" / "pyspark"),
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "AWS_EC2_METADATA_DISABLED": "true",
            "LC_ALL": "C.UTF-8",  # Java encodes file names by the locale
        }
        # The user's own Spark, Hadoop and cloud settings do not reach the JVM.
        with mock.patch.dict(os.environ, environment, clear=True):
            self.session = SparkSession.builder.config(map=SETTINGS | own | (settings or {})).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")

    def close(self):
        with self.active():
            self.session.stop()

    def read(self, folder, *, version=None, where="true"):
        """The rows at `version`, or else the latest, that pass `where`, which is in Spark's SQL."""
        return _rows(self._load(folder, versionAsOf=version).where(where))

    def read_changes(self, folder, first_version, last_version=None):
        """The change feed, with both ends included. A row ends with its `_change_type` and `_commit_version`."""
        feed = self._load(folder, readChangeFeed=True, startingVersion=first_version, endingVersion=last_version)
        return _rows(feed.drop("_commit_timestamp"))

    def execute(self, folder, statement):
        """The rows of a statement in Spark's SQL, in which `{table}` stands for the table in `folder`."""
        quoted = str(folder).replace("`", "``")
        return self.sql(statement.replace("{table}", f"delta.`{quoted}`"))

    def sql(self, statement):
        return _rows(self.session.sql(statement))

    def _load(self, folder, **options):
        given = {name: value for name, value in options.items() if value is not None}
        return self.session.read.format("delta").options(**given).load(str(folder))


def _rows(frame):
    return python_rows(frame.toArrow()) if frame.columns else []
