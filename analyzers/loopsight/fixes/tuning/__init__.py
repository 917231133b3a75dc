"""The search for unroll factors, SIMD widths, compute units and macro values."""
