"""Proving that cases can fail: each is tried on outputs that are wrong in the ways that kernels usually are."""
