"""Drawing cases, finding the ones that an engine gets wrong, and shrinking them to small specs."""
