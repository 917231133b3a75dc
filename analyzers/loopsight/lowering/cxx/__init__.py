"""The C and C++ languages. Expressions, types and templates are mutually recursive."""
