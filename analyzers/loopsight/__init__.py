"""Performance advice for OpenCL and SYCL kernels on Intel FPGAs."""
