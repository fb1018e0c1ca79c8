"""Each module prints a table: `python -m benchmarks.NAME --data DIR`."""
