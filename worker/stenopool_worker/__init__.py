"""Stenopool's workers: the steps, the two drivers that run them, the audio code and the engine."""

import os

# Before anything imports them. ONNX Runtime reports its start before its own switch can be reached.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
