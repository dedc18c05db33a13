"""This package starts real servers and processes for the tests and benchmarks. All bind loopback."""
