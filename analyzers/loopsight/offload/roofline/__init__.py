"""Where a kernel stands under a machine's roofs, and what follows from that."""
