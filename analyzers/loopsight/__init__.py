"""Performance advice for OpenCL and SYCL kernels on Intel Arria 10 FPGAs."""
