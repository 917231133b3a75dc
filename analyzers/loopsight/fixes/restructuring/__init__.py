"""Source-to-source loop transformations that compose: each reads the text that the last one wrote."""
