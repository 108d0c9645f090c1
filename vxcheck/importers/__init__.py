"""Specs from ONNX's tests, and from whole models."""
