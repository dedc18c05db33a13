"""pytest loads this file before any test imports NumPy, which reads its number of threads only once."""

import os

# The command sets this too: each core has a replica of the model, so more threads would only take turns.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
