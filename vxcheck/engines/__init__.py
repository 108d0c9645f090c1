"""Engines run graphs. They never see a golden and never judge."""
