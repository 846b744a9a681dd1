"""mem0's `Memory` behind the gate. The ledger is the record, and mem0 holds copies of what is active."""

from memvet.integrations.mem0.asynchronous import AsyncVettedMemory
from memvet.integrations.mem0.memory import VettedMemory
from memvet.integrations.mem0.offline import keep_mem0_offline

__all__ = ["AsyncVettedMemory", "VettedMemory"]

keep_mem0_offline()  # On import, because a mem0 `Memory` reports as soon as it is made.
