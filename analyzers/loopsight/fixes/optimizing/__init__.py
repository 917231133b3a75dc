"""The search for the fastest version of a kernel that fits."""
