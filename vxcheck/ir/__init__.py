"""Graphs, values, and how an op is declared and found."""
