"""Measurements of the product. Each module with a `main` is a command: `python -m benchmarks.NAME`."""
