"""`vxcheck.check` and `vxcheck.expect` on a CUDA GPU. docs/pytorch.md has the figures."""
