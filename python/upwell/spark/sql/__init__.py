"""Spark SQL text, through sqlglot's parser."""
