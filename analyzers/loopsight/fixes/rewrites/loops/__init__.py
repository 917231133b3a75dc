"""Rewrites of loop nests and their directives."""
