"""Timings, each beside its peer. Run them all with `python -m benchmarks`, or name some."""
