"""Checking cases on engines: in this process, in workers or on a cluster."""
