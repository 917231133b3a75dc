"""Rewrites of the user's text, each analysed again before it is offered."""
