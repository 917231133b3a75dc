"""What the rules share, and what is done to their results."""
