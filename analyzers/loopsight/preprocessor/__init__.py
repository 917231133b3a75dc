"""The C and C++ preprocessor, with a map from its output back to what the user typed."""
