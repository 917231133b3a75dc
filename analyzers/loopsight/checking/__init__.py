"""Finds what the vendor's front end refuses in OpenCL C. `program.check_program` is the way in.

A one-pass recursive-descent parser that checks types as it goes. The trees of `syntax` cannot serve: their
grammar is that of C++ without types, which admits much wrong C and refuses some sound C.
What is not known has the type `UNKNOWN`, which is never at fault.
"""
