"""The two ways in which work ends without a result."""


class RefusedInput(Exception):
    """Input that is unreadable or past a stated limit. The message names the cause, for the user."""


class Cancelled(Exception):
    """Raised by a caller's `checkpoint` when the result is no longer wanted."""
