"""Evaluates a Makefile as `make -n` would, without running anything."""
