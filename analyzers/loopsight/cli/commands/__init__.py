"""One module for each command, named after it.

Its docstring is the command's help. It defines `add_arguments(parser)` and `run(arguments) -> int`.
"""
