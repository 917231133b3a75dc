"""OpenCL as a host program sees it: the C API, its C++ bindings and Intel's AOCLUtils."""
