"""Cases to and from other forms: case folders, C, ONNX and TFLite."""
