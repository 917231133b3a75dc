"""Accounts for every pragma, attribute, property and launch that the parser saw."""
