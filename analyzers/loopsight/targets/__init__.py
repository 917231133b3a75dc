"""What a design is compiled for: device, board and compiler release, loaded from `data/`."""
