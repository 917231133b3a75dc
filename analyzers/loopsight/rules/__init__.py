"""Findings: the checks, what they share, and the engine that places and ranks what they see."""
