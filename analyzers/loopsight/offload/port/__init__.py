"""Rewrites a host loop as a SYCL kernel with its buffers. The loop's body is kept as it was typed."""
