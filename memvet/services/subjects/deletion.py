"""A subject deletes a memory, having seen what goes and what stays."""

from memvet.errors import Refused
from memvet.ledger.queries.records import children_of
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.removal import Erasure, RemovalRequest
from memvet.schemas.subject import DeletionPreview
from memvet.schemas.vocabulary import LIVING
from memvet.services.lifecycle.versions import versions_of
from memvet.services.lifecycle.views import case_view
from memvet.services.removal.erase import erase_with_history, history_writes, versions_and_copies
from memvet.services.removal.previews import preview_of
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.contests import contest, is_contestable
from memvet.services.subjects.reach import SIGNOFF, Reach

_DELETE = "Please delete this."


def preview_deletion(deployment: Deployment, link: Principal, memory_id: str) -> DeletionPreview:
    """Show what `delete` would erase and leave, or that it would go to a reviewer."""
    preview = _preview(deployment, link, memory_id)
    shown = [memory.memory_id for memory in (preview.memory, *preview.goes, *preview.stays)]
    shown += [case.decision.decision_id for case in preview.goes_waiting]
    link.log_viewing(deployment, preview.memory.tenant_id, "subjects", shown)
    return preview


def delete(
    deployment: Deployment, link: Principal, memory_id: str, *, preview: str | None = None
) -> Erasure | None:
    """Erase it, or give None and contest it if it needs approval, or a verified, pinned or unseen one would go.

    With the `preview` that the subject was shown, nothing else goes. Without it, deleting an old version
    takes nothing that is in use.
    """
    foreseen = _preview(deployment, link, memory_id)
    if foreseen.outcome == "contested":
        with deployment.read() as tx:
            earlier = tx.find(ReviewRecord, memory_id=memory_id, kind="contested")
            note = (tx.vault.unseal(earlier[0].note) if earlier else "").removeprefix(_DELETE).strip()
        contest(deployment, link, memory_id, f"{_DELETE} {note}"[:2000].strip())
        return None
    takes_current = any(memory.status in LIVING and memory.status != "stale" for memory in foreseen.goes)
    if not preview and foreseen.memory.status not in LIVING and takes_current:
        raise Refused(
            "A memory in use derives from this old version, and would go too. Preview the deletion, and confirm it.",
            code="takes_current",
        )
    request = RemovalRequest(reason=SIGNOFF.reason, preview=preview or foreseen.preview)
    erasure = erase_with_history(
        deployment, foreseen.memory.tenant_id, memory_id, SIGNOFF, request=request, spare_current=True
    )
    # They learn that a copy is kept. The reason may be an investigation of them.
    kept = [retention.model_copy(update={"reason": None}) for retention in erasure.kept]
    return erasure.model_copy(update={"kept": kept})


def _preview(deployment: Deployment, link: Principal, memory_id: str) -> DeletionPreview:
    with deployment.read() as tx:
        tenant = Reach.of_link(deployment, tx, link).memory(memory_id).tenant
    request = RemovalRequest(reason=SIGNOFF.reason, dry_run=True)
    rehearsed = erase_with_history(
        deployment, tenant, memory_id, SIGNOFF, dry_run=True, request=request, spare_current=True
    )
    doomed = rehearsed.memory_ids
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        memory = reach.memory(memory_id)
        (view,) = reach.views([memory_id])
        taken = dict.fromkeys([*history_writes(tx, memory, spare_current=True), *children_of(tx, doomed)])
        held = [write for write in taken if write.is_held(tx.now)]
        # One operator can issue a link, so a link must not erase what that operator alone could not.
        needs_review = (
            "erasure" in tx.policy.second_person(tenant)
            or not all(map(reach.shows, held))
            or any(
                row.tier == "verified" or row.pinned or not reach.has_whole(row.id)
                for row in tx.load(MemoryRecord, doomed).values()
            )
        )
        if needs_review and not is_contestable(memory, tx.now):
            raise Refused(
                "This is kept on record, and only the organisation can delete it.", code="on_record"
            )
        if needs_review:
            return DeletionPreview(
                outcome="contested", memory=view, goes=[], goes_waiting=[], stays=[], preview=preview_of([])
            )
        related = {
            *(version.id for version in versions_of(tx, memory)),
            *versions_and_copies(tx, memory),
            *(parent for write in tx.find(Submission, memory_id=memory_id) for parent in write.parents),
        } - set(doomed)
        stays = reach.views(name for name in reach.records if name in related)
        return DeletionPreview(
            outcome="erased",
            memory=view,
            goes=reach.views([memory_id, *doomed]),
            goes_waiting=[case_view(tx, write) for write in held],
            stays=[other for other in stays if other.text or other.value is not None],
            preview=rehearsed.preview or "",
        )
