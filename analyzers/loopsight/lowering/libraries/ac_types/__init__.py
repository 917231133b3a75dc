"""`ac_int`, `ac_fixed` and `ac_complex`."""
