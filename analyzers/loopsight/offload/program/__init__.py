"""The host program: where its loops are, what sizes reach them, and each of them as a kernel."""
