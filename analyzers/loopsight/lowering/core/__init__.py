"""What all of lowering stands on: scopes, entities, conversions and constants."""
