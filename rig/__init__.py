"""This package holds what the tests and the benchmarks share. Its servers all bind loopback."""
