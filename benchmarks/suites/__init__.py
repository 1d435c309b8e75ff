"""One suite a module. Each has `run(bench)`, which measures, verifies and prints."""
