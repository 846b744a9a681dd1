"""A Kafka record as the services take it."""

from typing import Any

from memvet.services.access.writers import Message

LOG_APPEND_TIME = 1


def message_of(record: Any, timestamp: float, now: float) -> Message:
    """Turn a Kafka record into a message for the gate.

    `record` is Faust's or aiokafka's. On a topic that keeps producers' times, none counts as later than now.
    """
    received_at = timestamp if record.timestamp_type == LOG_APPEND_TIME else min(timestamp, now)
    position = f"partition {record.partition} offset {record.offset}"
    return Message(position, record.value, dict(record.headers or ()), received_at)
