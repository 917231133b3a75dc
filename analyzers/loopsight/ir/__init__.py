"""The typed, structured form that OpenCL, SYCL and plain C++ all lower to. No dialect goes past here.

Loops are still loops and directives are not yet applied. Nodes are never changed once built, and
compare by identity; types compare by value.
"""
