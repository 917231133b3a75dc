"""SYCL, with Intel's extensions."""
