"""The libraries whose headers are never read."""
