"""This module names the files of a converted Parakeet model."""

ENCODER_FILES = {"cpu": "encoder-int8.onnx", "cuda": "encoder-batched-float16.onnx"}
PREDICTOR_FILE = "predictor.onnx"
JOINT_FILE = "joint.onnx"
GREEDY_STEP_FILE = "greedy-step.onnx"
