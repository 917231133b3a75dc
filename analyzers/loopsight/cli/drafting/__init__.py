"""Drafts `loopsight.toml` from a project's build files, which are read and never run."""
