"""The part of a memory's trace that a token may see, and the records that showing it reveals."""

from memvet.schemas.token import Identity
from memvet.schemas.trace import Trace


def within_token(identity: Identity, whole: Trace) -> Trace:
    """Leave out the versions, relatives, writes and recalls of other purposes."""
    versions = [memory for memory in whole.versions if identity.covers(memory.purposes)]
    relatives = [memory for memory in whole.relatives if identity.covers(memory.purposes)]
    shown = {memory.memory_id for memory in (whole.memory, *versions, *relatives)}
    return Trace(
        memory=whole.memory,
        writes=[write for write in whole.writes if identity.covers(write.purposes)],
        states=whole.states,
        versions=versions,
        relatives=relatives,
        lineage=[edge for edge in whole.lineage if edge.parent in shown and edge.child in shown],
        recalls=[receipt for receipt in whole.recalls if identity.covers([receipt.purpose])],
    )


def ids_in(trace: Trace) -> list[str]:
    """Every record of the trace that has content, for the audit log."""
    return [
        *(memory.memory_id for memory in (trace.memory, *trace.versions, *trace.relatives)),
        *(write.decision.decision_id for write in trace.writes),
        *(receipt.receipt_id for receipt in trace.recalls),
    ]
