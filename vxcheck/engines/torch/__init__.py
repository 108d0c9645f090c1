"""PyTorch. Each ONNX op that it has natively is a function in one of the family modules."""

from vxcheck.engines.torch.engine import Torch

__all__ = ["Torch"]
