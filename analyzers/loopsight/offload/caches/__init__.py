"""Cache traffic from working sets and strides, at a cost that does not grow with trip counts."""
