"""Facts about a kernel that hold on any device: counters, trip counts, access patterns, dependences.

Ask them of `kernel_facts.KernelFacts`, which keeps its answers.
"""
