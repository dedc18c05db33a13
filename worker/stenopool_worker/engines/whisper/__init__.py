"""This package runs OpenAI's Whisper models on CTranslate2 and ONNX Runtime."""
