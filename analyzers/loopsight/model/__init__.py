"""What the vendor's compiler builds on an Arria 10: schedule, load-store units, memories and area."""
