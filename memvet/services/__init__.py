"""The use cases, a file each. `core.open_core` wires what they need."""
