"""One module for each rewrite, found by `fixes/registry.py`.

A module defines `propose(site)`, which yields drafts, best first, or raises `Refuse`; and `CODES`, the
findings that it answers. With `ON = "loop"` or `"kernel"` it is also offered where there is no finding.
Its docstring is its page in the manual, and each `diff` block there is a test.
"""
