"""OpenCL C's built-ins and kernels, with Intel's extensions."""
