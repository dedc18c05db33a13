"""This module names the files of a converted Parakeet model."""

ENCODER_FILES = {"cpu": "encoder-int8.onnx", "cuda": "encoder-float16.onnx"}
PREDICTOR_FILE = "predictor.onnx"
JOINT_FILE = "joint.onnx"
