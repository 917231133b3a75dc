"""Facts about a kernel that hold on any device: counters, trip counts, access patterns, dependences."""
