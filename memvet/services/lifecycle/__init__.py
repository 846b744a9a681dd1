"""A memory's state machine: what follows from its supports, and how a change is undone."""
