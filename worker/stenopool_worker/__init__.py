"""This package is the worker: its runtime, its steps, the audio code and the engines."""

import os

# Before anything imports them. ONNX Runtime reports its start before its own switch can be reached.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
