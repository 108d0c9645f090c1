"""`vxcheck probe`: finding the arithmetic of an engine, and writing it as a profile."""
