"""This package is the `stenopool` command, which wires the other packages together."""

import gc

# At Python's default threshold, garbage collection takes a sixth of the time that a command's imports take.
gc.set_threshold(50_000)
