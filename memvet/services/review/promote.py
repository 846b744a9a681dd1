"""The only way up: promotion to `verified` by a person, a system of record or a registered check."""

from functools import partial

from memvet.errors import Denied, InvalidInput, Refused
from memvet.gate import attestation, trust
from memvet.gate.authority import promotion_refusal
from memvet.gate.checks import passes
from memvet.gate.content import is_a_limit
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.memory import Memory
from memvet.schemas.reasons import RULES
from memvet.schemas.review import PromotionRequest
from memvet.schemas.token import REVIEWERS
from memvet.schemas.writer import OPERATOR
from memvet.services.access.writers import writer_of
from memvet.services.lifecycle.decisions import record_decision, refuse_own_write
from memvet.services.lifecycle.derivation import derive_again, descends_from, supports_of
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import with_its_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.views import content_of, memory_views, stored_candidate, stored_objections
from memvet.services.lifecycle.withheld import is_waiting_for_a_passage
from memvet.services.review.queue import find_memory_id
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def promote(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    memory_id: str,
    request: PromotionRequest,
    *,
    by_any_id: bool = False,
) -> Memory:
    """Raise a memory to `verified`. With `by_any_id`, a candidate's id stands for its memory."""
    principal.require(("writer", *REVIEWERS), tenant)
    if principal.subject_id:
        raise Denied("A token for one subject cannot promote.", code="subject")
    if by_any_id:
        memory_id = find_memory_id(deployment, tenant, memory_id)
        attested_by = request.attested_by and find_memory_id(deployment, tenant, request.attested_by)
        request = request.model_copy(update={"attested_by": attested_by})
    run = partial(_promote, deployment, principal, tenant, memory_id, request)
    rehearse = partial(run, keep=False)
    require_second_person(
        promote, deployment, principal, tenant, request, rehearse=rehearse, memory_id=memory_id
    )
    return run(keep=True)


def _promote(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    memory_id: str,
    request: PromotionRequest,
    *,
    keep: bool,
) -> Memory:
    check, attested_by = request.check, request.attested_by
    writer = writer_of(deployment, principal) if principal.role == "writer" else None
    signoff = without_secrets_in(deployment, principal.signoff(request.reason))
    with locked(deployment, MemoryRecord, tenant, memory_id, keep=keep) as (tx, memory):
        evidence = owned(tx, MemoryRecord, tenant, attested_by) if attested_by else None
        principal.require_purposes([*memory.purposes, *(evidence.purposes if evidence else [])])
        attester = owned(tx, Submission, tenant, evidence.lead).writer if evidence else None
        if refusal := promotion_refusal(memory, principal, writer, attester, tx.now):
            raise refusal
        for support in supports_of(tx, [memory])[memory.id]:
            refuse_own_write(tx, support, signoff)
        derive_again(tx, [memory])  # Its first support may have run out since a repeat renewed it.
        lead = owned(tx, Submission, tenant, memory.lead)
        if is_waiting_for_a_passage(tx, memory):
            raise Refused("A passage of it waits for review. Release or reject that first.")
        principal.audit_viewing(
            tx, tenant, "memories", [memory.id], with_its_subject_unnamed(tx, lead, signoff).actor
        )
        content = content_of(tx, memory)
        candidate = stored_candidate(tx, lead, content)
        rules = tx.policy.rules(tenant, candidate.category)
        if content["value"] is not None and is_a_limit(content["key"], content["value"], rules):
            raise Refused(f"It would set a limit. {RULES['authority.limit'].message}")
        if check is not None:
            if check not in rules.checks:
                raise InvalidInput("The policy has no check of this name.")
            if not passes(rules.checks[check], content["key"], content["value"]):
                raise Refused("The memory does not pass this check.")
        if evidence:
            _require_attestation(tx, memory, lead, evidence)
            # As a parent, so that whatever ends the evidence reaches this memory too.
            lead.attested_by, lead.parents = evidence.id, list(dict.fromkeys([*lead.parents, evidence.id]))
        lead.tier, lead.promoted, lead.final = "verified", True, True
        lead.expires_at = trust.expiry(candidate, "verified", memory.confirmed_at, rules)
        remarks = [
            remark for remark in stored_objections(lead, "admitted") if remark.code != "provenance.ceiling"
        ]
        record_decision(tx, lead, remarks, "promoted", signoff, check=check, attested_by=attested_by)
        derive_again(tx, [memory])
        return memory_views(tx, [memory])[0]


def _require_attestation(
    tx: Transaction, memory: MemoryRecord, lead: Submission, record: MemoryRecord
) -> None:
    (evidence,) = memory_views(tx, [record])
    if not (evidence.can_authorize and evidence.source.type == "system" and record.subject == memory.subject):
        raise Refused(
            "The attesting memory must be a system's verified value, active, about the same subject."
        )
    if evidence.writer == lead.writer != OPERATOR.name:
        raise Refused("No writer approves its own write. Another system must attest it.")
    claimed, attested = content_of(tx, memory), content_of(tx, record)
    if not attestation.states_the_same(claimed, attested):
        raise Refused(
            "The attesting memory must have the same key and value. "
            "A memory with no key needs the value {KEY: VALUE}."
        )
    if attestation.adds_prose(claimed, attested):
        raise Refused("The attesting memory does not have this one's text. A person must promote it.")
    keeps_restrictions = set(attested["restrictions"]) <= set(claimed["restrictions"])
    if not (keeps_restrictions and attestation.reaches(record, memory)):
        raise Refused(
            "The attesting memory must cover this one's scope, purposes and jurisdictions, "
            "and have no category or restriction that this one lacks."
        )
    if descends_from(tx, [record.id], memory):
        raise Refused("The attesting memory derives from this one.")
