"""One self-contained HTML page for an estimate, an offload study or a profile. `pages` is the way in."""
