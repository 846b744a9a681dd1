"""Draining the outbox into the index and the outgoing topics."""
