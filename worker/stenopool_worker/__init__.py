"""This package is the worker: its runtime, its steps, the audio code and the engines."""

import os

# Telemetry is turned off before these libraries load, since ONNX Runtime reports as soon as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
