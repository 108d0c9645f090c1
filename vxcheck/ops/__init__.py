"""What each op means: declarations, the registry, graphs and their evaluation."""
