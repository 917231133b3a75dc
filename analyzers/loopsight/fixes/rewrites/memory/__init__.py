"""Rewrites of where data is kept, and of how it is reached."""
