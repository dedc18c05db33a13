"""This runs before NumPy is imported. The command does the same, since each core has a model's replica."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
