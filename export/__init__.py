"""Weights to ONNX to TensorRT engine."""
