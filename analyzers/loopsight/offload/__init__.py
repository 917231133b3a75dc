"""Which host loops gain on an accelerator, and where a kernel stands under its machine's roofs."""
