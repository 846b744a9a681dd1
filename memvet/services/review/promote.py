"""The only way up: promotion to `verified` by a person, a system of record or a registered check."""

from memvet.errors import InvalidInput, Refused
from memvet.gate import attestation, trust
from memvet.gate.checks import passes
from memvet.gate.content import is_a_limit
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.memory import Memory
from memvet.schemas.reasons import RULES
from memvet.schemas.review import Signoff
from memvet.schemas.writer import OPERATOR
from memvet.services.lifecycle.decisions import record_decision, refuse_own_write
from memvet.services.lifecycle.derivation import derive_again, descends_from, supports_of
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.signoffs import without_secrets_in
from memvet.services.lifecycle.views import content_of, memory_views, stored_candidate, stored_objections
from memvet.services.runtime.deployment import Deployment


def promote(
    deployment: Deployment,
    tenant: str,
    memory_id: str,
    signoff: Signoff,
    *,
    check: str | None = None,
    attested_by: str | None = None,
) -> Memory:
    """On the actor's word, by a `check` of the policy, or `attested_by` a system's record of the same fact."""
    signoff = without_secrets_in(deployment, signoff)
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, memory):
        if not memory.is_current(tx.now):
            raise Refused("Only an active memory can be promoted.")
        if memory.tier == "verified":
            raise Refused("The memory is already verified.")
        for support in supports_of(tx, [memory])[memory.id]:
            refuse_own_write(tx, support, signoff)
        derive_again(tx, [memory])  # Its first support may have run out since a repeat renewed it.
        lead = owned(tx, Submission, tenant, memory.lead)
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
        if attested_by is not None:
            _require_attestation(tx, memory, lead, owned(tx, MemoryRecord, tenant, attested_by))
            # As a parent, so that whatever ends the evidence reaches this memory too.
            lead.attested_by, lead.parents = attested_by, list(dict.fromkeys([*lead.parents, attested_by]))
        lead.tier, lead.promoted, lead.final = "verified", True, True
        lead.expires_at = trust.expiry(candidate, "verified", memory.confirmed_at, rules)
        remarks = [one for one in stored_objections(lead, "admitted") if one.code != "provenance.ceiling"]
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
