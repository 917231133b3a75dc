"""Splices text in the user's own style."""
