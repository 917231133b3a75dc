"""Files as users saved them, and positions in them."""
