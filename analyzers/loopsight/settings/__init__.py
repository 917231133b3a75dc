"""What the user tells us about the build, the board and the run."""
