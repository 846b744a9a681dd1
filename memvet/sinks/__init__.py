"""Qdrant and the outgoing topics: projections of the ledger."""
