"""The rules, one module each: `data_dependency.py` reports `data-dependency`. Nothing lists them.

A rule defines `check_kernel(context, kernel)`, `check_design(context)` or both, and yields `Problem`s.
Its docstring is its page for `loopsight explain`, and the examples on that page run as tests.
"""
