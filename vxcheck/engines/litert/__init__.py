"""LiteRT (TensorFlow Lite), with models written straight into its flatbuffer format."""

from vxcheck.engines.litert.engine import LiteRt

__all__ = ["LiteRt"]
