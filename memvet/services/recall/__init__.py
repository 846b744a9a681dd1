"""Governed reads, their receipts, and the actions that rest on them."""
