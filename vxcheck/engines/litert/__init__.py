"""LiteRT (TensorFlow Lite) and TFLite Micro, with models written straight into their flatbuffer format."""

from vxcheck.engines.litert.engine import LiteRt, TfliteMicro

__all__ = ["LiteRt", "TfliteMicro"]
