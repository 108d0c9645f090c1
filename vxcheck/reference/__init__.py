"""The reference: evaluating and lowering graphs, and quantised arithmetic."""
