"""Legality checks: whether a rewrite keeps what the code computes."""
