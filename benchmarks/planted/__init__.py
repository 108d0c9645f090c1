"""Kernels with planted faults, for scoring diagnosis. They share no code with vxcheck's ops."""
