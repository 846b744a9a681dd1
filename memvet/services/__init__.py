"""The use cases, a file each. `deployment.open_deployment` wires what they need."""
