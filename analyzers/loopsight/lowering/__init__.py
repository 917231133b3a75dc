"""Syntax trees to the IR: names, types, templates and each dialect's library are resolved here.

`design.lower_design` is the way in. C's grammar is mutually recursive, and so are these modules:
they import each other whole, as in `from loopsight.lowering import expressions`.
"""
