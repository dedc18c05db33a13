"""These benchmarks measure how fast one machine transcribes, against peers and the last release."""
