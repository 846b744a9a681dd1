"""Bytes in and out: files, other products' exports, signed envelopes."""
