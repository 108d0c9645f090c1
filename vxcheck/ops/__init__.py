"""The ops, declared by dialect and family."""
