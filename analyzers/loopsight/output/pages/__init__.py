"""What each command shows, as documents for the terminal and for HTML."""
