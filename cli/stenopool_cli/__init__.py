"""This package is the `stenopool` command, which wires the other packages together."""

import gc

# With the default of 700, the collector takes a sixth of the time that every command spends on its imports.
gc.set_threshold(50_000)
