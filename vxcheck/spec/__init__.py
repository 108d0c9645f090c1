"""Spec files: from YAML to cases, and back."""
