"""Cases in the forms that other runners read: case folders, C sources and ONNX tests."""
