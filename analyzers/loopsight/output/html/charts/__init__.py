"""Charts as inline SVG. Their colours are CSS variables, so that they follow the theme."""
