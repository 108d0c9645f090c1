"""The ONNX ops, one file a family."""
