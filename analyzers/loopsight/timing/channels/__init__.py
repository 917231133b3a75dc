"""Channels and pipes: what each end does, and what happens when they run together."""
