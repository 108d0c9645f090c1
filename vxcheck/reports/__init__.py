"""Results as people and CI systems read them. Only these modules print."""
