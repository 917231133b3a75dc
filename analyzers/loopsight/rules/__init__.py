"""One module for each finding code."""
