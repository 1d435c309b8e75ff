"""PySpark's Spark Connect client, with the translation in place of a server."""
