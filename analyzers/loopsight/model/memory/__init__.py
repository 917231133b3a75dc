"""Load-store units and on-chip memories."""
