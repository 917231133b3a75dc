"""The gate that holds a rewrite to every way that the files can be built, not only to the macros in force."""
