"""Rewrites of whole kernels, and of the channels between them."""
