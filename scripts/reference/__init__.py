"""The generated pages of `docs/reference/`. Each is the `page()` of the module of its name."""
