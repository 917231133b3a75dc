"""Runs the control arithmetic of a kernel over many iterations at once, with numpy."""
