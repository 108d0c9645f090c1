"""Comparing outputs with what was expected, and explaining a difference."""
