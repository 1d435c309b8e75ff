"""PySpark's Spark Connect client, with the translation in place of a server."""

from upwell.spark.connect.deferred_pandas import import_client

import_client()
