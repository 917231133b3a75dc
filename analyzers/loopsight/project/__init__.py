"""A project's files: finding its sources, and drafting its settings from its build files."""
