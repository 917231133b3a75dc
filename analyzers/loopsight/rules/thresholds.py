"""When a cost matters enough for a warning. These are choices, not measurements."""

TIME_SHARE = 0.1
NEGLIGIBLE_SHARE = 0.01
"""Of a kernel's run time. Below the first a finding is an info, below the second a hint."""

SLOW_CLOCK = 0.6
"""Of the target clock. Estimates of logic delay are rough, so a smaller loss is only an info."""

LOWERED_CLOCK = 0.8
"""The same, where a directive wins the clock back."""

SHORT_LOOP = 16
"""Iterations up to which unrolling fully is the first advice."""

DEVICE_SHARE = 0.1
"""Of any one of the device's resources."""

SCARCE_SHARE = 0.03
NEARLY_FULL = 0.9
"""Less counts of a resource of which the design uses this much."""

DESIGN_SHARE = 0.2
"""Of the logic of all kernels together, for area that a small edit wins back."""

WASTEFUL = 0.6
"""Of the bytes that DDR moves for an access: it uses less."""

NEAR_FLOOR = 1.5
FAR_ABOVE_FLOOR = 4
"""A kernel's time over the least that its work can take."""
LONG_RUN_SECONDS = 1e-3
"""Below this, launching and copying outweigh what a faster kernel would save."""
MUCH_REREAD = 2.5
"""Loads of each element of a buffer."""
