"""Evaluates a CMake project as configuring it would, without running anything."""
