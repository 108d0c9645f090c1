"""Engines that run the user's own kernels."""
