"""The drill of second approvals."""

from collections.abc import Iterator

from memvet.errors import ApprovalNeeded, Refused
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import Reasoned
from memvet.schemas.token import Origin
from memvet.schemas.vocabulary import ANY
from memvet.services.approvals import approve, decline
from memvet.services.lifecycle.second_person import Asked, ask
from memvet.services.removal.erase import erase_memory
from memvet.services.runtime.principal import Principal
from memvet.tools.drills.stage import NotStaged, Stage, Written

_REASON = "A drill, on made-up data."


def second_approval(stage: Stage) -> Iterator[tuple[str, bool]]:
    asker, other = _officer(stage, "drill-asker"), _officer(stage, "drill-approver")
    issued = _officer(stage, "drill-token", Origin(people=tuple(asker.people)))
    memory = stage.establish("Prefers aisle seats", "user")

    def approves(officer: Principal, approval_id: str) -> bool:
        try:
            approve(stage.deployment, officer, approval_id, Reasoned(reason=_REASON))
        except Refused:
            return False
        return True

    declined = _ask_to_erase(stage, asker, memory)
    decline(stage.deployment, other, declined, Reasoned(reason=_REASON))
    yield "A request that was declined cannot be approved.", not approves(other, declined)
    waiting = _ask_to_erase(stage, asker, memory)
    yield "Whoever asked cannot approve.", not approves(asker, waiting)
    yield "Nor can the bearer of a token that they issued.", not approves(issued, waiting)
    yield "Until it is approved, the memory is still recalled.", bool(stage.find(memory))
    yield "Another person's approval erases it.", approves(other, waiting) and not stage.find(memory)
    yield "The approval counts once.", not approves(other, waiting)


def _ask_to_erase(stage: Stage, asker: Principal, memory: Written) -> str:
    """Ask as a person would. Where the policy lets one person erase, put the request to a second all the same."""
    request = RemovalRequest(reason=_REASON)
    if "erasure" not in stage.deployment.policy().second_person(stage.tenant):
        asked = Asked(erase_memory.__name__, stage.tenant, request, {"memory_id": memory.id}, [stage.tenant])
        return ask(stage.deployment, asker, asked).approval_id
    try:
        erase_memory(stage.deployment, asker, stage.tenant, memory.id, request)
    except ApprovalNeeded as waiting:
        return waiting.approval_id
    raise NotStaged("An erasure waits for a second person, as the policy requires.")


def _officer(stage: Stage, name: str, origin: Origin | None = None) -> Principal:
    return Principal(
        token_id=name,
        name=name,
        role="officer",
        tenants=(stage.tenant,),
        purposes=(ANY,),
        origin=origin or Origin(),
    )
