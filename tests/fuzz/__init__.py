"""Random views, refreshed incrementally and held against DuckDB. See ../README.md."""
