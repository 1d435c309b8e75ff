"""Declarative pipelines: Python and SQL files become streaming tables and materialized views."""
