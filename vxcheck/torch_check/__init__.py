"""A kernel against a PyTorch function. docs/pytorch.md describes it.

The reference is recorded as a tape of ATen ops, and replayed in float64: once exactly, and several times with each
step disturbed by what it may lose. The scatter of those copies is the bound.
"""
