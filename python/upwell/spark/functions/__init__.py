"""Spark's functions, a family in each module. registry.py says how to add one."""
