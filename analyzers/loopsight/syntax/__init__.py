"""Preprocessed text to syntax trees, one for each top-level declaration. Nothing here knows a type."""
