"""What the vendor's compiler builds: schedule, load-store units, memories and area."""
