"""Comparing dumped tensors with goldens: files, archives and vendors' dump folders."""
