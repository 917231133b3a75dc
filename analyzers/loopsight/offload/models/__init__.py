"""A nest's time on each kind of machine."""
