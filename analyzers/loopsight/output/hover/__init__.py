"""What an editor shows about a place in the source: hover pages, hints and lenses."""
