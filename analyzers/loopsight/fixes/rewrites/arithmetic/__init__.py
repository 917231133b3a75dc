"""Rewrites of sums and other arithmetic."""
