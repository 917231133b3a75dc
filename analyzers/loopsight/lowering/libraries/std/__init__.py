"""The C++ standard library."""
