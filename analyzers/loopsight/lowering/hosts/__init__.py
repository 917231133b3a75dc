"""The host code around SYCL kernels."""
