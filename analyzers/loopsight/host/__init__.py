"""The one analysis of host code: what its variables hold where it reaches a loop or launches a kernel."""
