"""One module for each transformation. Its docstring is its section of the manual."""
