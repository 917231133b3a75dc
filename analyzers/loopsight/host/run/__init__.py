"""One run of the host program, worked out without running it: what it launches, copies and waits for."""
