"""Kafka: the worker, topic set-up, publishing and replay."""
