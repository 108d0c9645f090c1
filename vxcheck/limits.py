"""Limits on input, set above real use. docs/limits.md lists them for users."""

SPEC_BYTES = 64 << 20
NESTING = 64
EXPANDED_VALUES = 20_000_000
CASES = 1_000_000
RANK = 32
TENSOR_BYTES = 4 << 30
ARCHIVE_MEMBERS = 100_000
