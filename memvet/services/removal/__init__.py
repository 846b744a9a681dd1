"""Revocation, rollback and erasure."""
