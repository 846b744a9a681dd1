"""Which memory may authorise an action, and who may promote one so that it can."""

from memvet.errors import Denied, Refused
from memvet.records import MemoryRecord
from memvet.schemas.memory import Memory
from memvet.schemas.token import Identity
from memvet.schemas.vocabulary import Tier
from memvet.schemas.writer import Writer


def why_no_authority(memory: Memory | None, rival_tiers: list[Tier]) -> str | None:
    """Say why a memory cannot authorise an action, or give None if it can. None stands for one out of reach."""
    if memory is None:
        return "No active memory of this id is open to this reader and purpose."
    if memory.tier != "verified":
        return f"Its tier is {memory.tier}. Only a verified memory may authorise an action."
    if not memory.can_authorize:
        return "It has no typed value, and prose never authorises an action."
    if "verified" in rival_tiers:
        return "Another verified memory seems to contradict it. A person must settle that first."
    return None


def promotion_refusal(
    memory: MemoryRecord, promoter: Identity, writer: Writer | None, attester: str | None, now: float
) -> Refused | None:
    """Give the error that bars a promotion, if any.

    `writer` is the promoter's registration, unless they are a person. `attester` wrote the attesting memory.
    """
    if memory.scope == "global" and not promoter.has_every_tenant:
        return Denied("Only a token for every tenant can promote a global memory.", code="global_promotion")
    if writer and not (
        writer.ceiling == "verified" and "system" in writer.source_types and attester == writer.name
    ):
        return Denied("A writer promotes only as a system of record, with its own memory in attested_by.")
    if not memory.is_current(now):
        return Refused("Only an active memory can be promoted.", code="inactive")
    if memory.tier == "verified":
        return Refused("The memory is already verified.", code="verified")
    return None
