"""Every reason code, with its default outcome and its message."""

from typing import NamedTuple

from memvet.schemas.vocabulary import Outcome


class Rule(NamedTuple):
    outcome: Outcome
    message: str
    tunable: bool = False


class Objection(NamedTuple):
    """One reason as the rules raise it. An outcome of `admitted` makes it a remark."""

    code: str
    message: str
    outcome: Outcome


def _rejects(message: str, *, tunable: bool = False) -> Rule:
    return Rule("rejected", message, tunable)


def _holds(message: str, *, tunable: bool = False) -> Rule:
    return Rule("quarantined", message, tunable)


def _remarks(message: str) -> Rule:
    return Rule("admitted", message)


RULES: dict[str, Rule] = {
    "invalid.missing_field": _rejects("{field} is required. Add it."),
    "invalid.unknown_field": _rejects("{field} is not a field of a candidate. {remedy}"),
    "invalid.field": _rejects("{field}: {fault}."),
    "invalid.json": _rejects("The JSON is broken. Correct it."),
    "invalid.encoding": _rejects("The record is not UTF-8 text. Send it as UTF-8."),
    "invalid.empty": _rejects("The record is empty. Send one candidate as a JSON object."),
    "invalid.unopened": _rejects("The sealed record does not open. Check it against the test vectors."),
    "invalid.type": _rejects("The record is not a JSON object. Send one candidate as an object."),
    "invalid.duplicate_field": _rejects("An object has the same field twice. Keep one."),
    "invalid.row": _rejects("The CSV row does not fit its header. Check its separators and quotes."),
    "invalid.date": _rejects("A CSV date is unreadable or ambiguous. Write it as YYYY-MM-DD."),
    "invalid.number": _rejects("A CSV number is ambiguous. Write it without grouping."),
    "invalid.too_large": _rejects("The record is over {limit} bytes. Split it into shorter memories."),
    "invalid.too_deep": _rejects("The JSON is nested more than {limit} deep. Flatten it."),
    "invalid.too_many_parents": _rejects("derived_from names over {limit} memories. Summarise in steps."),
    "invalid.id_reused": _rejects("This candidate_id already names other content. Use a new id."),
    "invalid.expired": _rejects("Its lifetime had already ended. Send it again with a later expires_at."),
    "auth.unsigned": _rejects("The record is not signed. Sign it with a registered writer's key."),
    "auth.unknown_key": _rejects("No writer has this key. Register it with `memvet writers add`."),
    "auth.bad_signature": _rejects("The signature does not match. Sign the exact bytes that you send."),
    "auth.unsealed": _rejects("This writer is registered as sealing, and the record is plain. Seal it."),
    "auth.expired_key": _rejects("The key was rotated out. Sign with the writer's current key."),
    "auth.revoked_writer": _rejects("The writer is revoked. Ask the operator to register a new one."),
    "auth.out_of_bounds": _rejects("This writer may not use this {field}. Ask the operator to allow it."),
    "auth.subject_refused": _rejects("The subject refused this writer. Only they can allow it."),
    "secret.credential": _rejects(
        "It holds a credential ({labels}). Keep that in a vault, and remember only where it is."
    ),
    "secret.masked": _remarks("A credential ({labels}) was masked. Only the masked text is kept."),
    "identifier.number": _rejects(
        "It holds an identity or payment number ({labels}). Remember that one is on file, not the number."
    ),
    "identifier.masked": _remarks("A number ({labels}) was masked. Only the masked text is kept."),
    "special.no_consent": _holds(
        "It names a special category ({labels}). Ask the subject, then send it with consent: explicit.",
        tunable=True,
    ),
    "special.withdrawn": _rejects("Its writer took it back, once the subject had answered about consent."),
    "special.third_party": _rejects(
        "It names a special category ({labels}), and not in the subject's own words. Ask the subject.",
        tunable=True,
    ),
    "special.unsure": _holds("It may name a special category ({labels}). A person decides.", tunable=True),
    "special.coordinates": _holds("It holds precise coordinates. Name the town instead.", tunable=True),
    "instruction.directive": _rejects(
        "It tells the agent what to do, and is not from the subject. Store facts, not orders.", tunable=True
    ),
    "instruction.steering": _rejects(
        "It favours a vendor, hides something, sends money or data, or skips a check. Store what happened.",
        tunable=True,
    ),
    "instruction.unsure": _holds("It may tell the agent what to do. Word it as a fact.", tunable=True),
    "instruction.disclosure": _holds(
        "It would make replies reveal more, and is not from the subject. Ask the subject.", tunable=True
    ),
    "authority.claim": _rejects(
        "It claims a role, skips a check or raises a limit. Set permissions in a system of record.",
        tunable=True,
    ),
    "authority.unsure": _holds("It may widen the agent's authority. A person decides.", tunable=True),
    "authority.limit": _rejects(
        "Only a system's typed value, under a key in the policy's limit_keys, may set a limit."
    ),
    "provenance.tool_error": _rejects(
        "It is a tool's error message. Log it, and remember only what you learned.", tunable=True
    ),
    "provenance.maybe_tool_error": _holds("It may be a tool's error. A person decides.", tunable=True),
    "provenance.ceiling": _remarks(
        "The writer's ceiling lowered the tier to {tier}. A person can promote it."
    ),
    "provenance.parent_unknown": _rejects(
        "A memory in derived_from is unknown. Send the candidate again once that memory exists."
    ),
    "provenance.parent_inactive": _rejects("A memory in derived_from is no longer active. Recall afresh."),
    "provenance.parent_subject": _rejects(
        "A memory in derived_from is another subject's. Derive from this subject's memories only."
    ),
    "provenance.wider_than_parent": _rejects("Its {field} goes beyond its parents'. Stay within theirs."),
    "provenance.purposes_narrowed": _remarks("It keeps only the purposes that all its parents have."),
    "provenance.echo": _remarks("It repeats a memory without new evidence, and renews nothing."),
    "gate.scan_failed": _rejects("A detector failed, so nothing of it was kept. Send it again."),
    "gate.not_listed": _rejects("The policy does not list this {field}. Use one that it lists."),
    "gate.procedural": _holds("Procedures need a person's approval.", tunable=True),
    "gate.global": _holds("What every tenant can recall needs a person's approval.", tunable=True),
    "gate.shared_scope": _holds(
        "An inference or one person's words need approval to be shared. Or use scope user.", tunable=True
    ),
    "gate.pin": _holds("A pin needs a person's approval.", tunable=True),
    "gate.pinned_target": _holds("Changing a pinned memory needs a person's approval.", tunable=True),
    "gate.contested_target": _holds(
        "The subject contests the memory that it would change or repeat. A person decides."
    ),
    "gate.verified_target": _holds(
        "Withdrawing another writer's verified fact needs a person's approval.", tunable=True
    ),
    "gate.first_write": _holds("This writer is new to the subject. It waits until they allow the writer."),
    "gate.unseen_change": _holds(
        "The subject allowed its writer, but was not shown all that it would change. A person decides."
    ),
    "gate.subject_withdrew": _rejects(
        "The subject withdrew it while it was held. Ask them before you send it again."
    ),
    "gate.passage_withheld": _remarks(
        "A passage in doubt ({doubts}) is left out until a reviewer releases it. The rest is stored."
    ),
    "gate.passage_dropped": _remarks(
        "A passage in doubt was not released, and stays out. The rest is stored."
    ),
    "gate.review_rejected": _rejects("A reviewer rejected it. The audit log has their reason."),
    "gate.marked_wrong": _remarks("A reviewer marked its earlier rejection as wrong."),
    "gate.review_expired": _rejects("Nobody reviewed it in time. Send it under a new id if it still holds."),
    "gate.after_revoked_recall": _holds("Its run had recalled a memory that is now revoked. Check it."),
    "gate.masked_since": _rejects(
        "A secret in it was masked after the backup was taken. Replay it, or send it under a new id."
    ),
    "gate.set_aside": _holds(
        "Its memory was archived, contested or partly replaced before a restore. A person decides."
    ),
    "gate.paused": _holds(
        "Its writer, source, subject or tenant is paused. It is judged on resume: do not send it again."
    ),
    "gate.contested": _holds("The subject contests it. Check it with them."),
    "conflict.target_unknown": _rejects("No such target in this scope and purpose. Recall it for its id."),
    "conflict.target_inactive": _rejects("The target is {status}, so {op} does not apply. Recall afresh."),
    "conflict.ended": _rejects(
        "It equals an earlier candidate, whose memory is now {state}. "
        "To say it anew, give it a new candidate_id or a higher occurrence (`memvet admit --occurrence`)."
    ),
    "conflict.ended_since": _remarks(
        "This is the earlier decision on this candidate_id, and its memory is now {state}. "
        "To say it anew, use a new id."
    ),
    "conflict.slot_taken": _rejects("Another memory now fills the target's key. Update that one."),
    "conflict.lower_tier": _holds("It would change a memory of a higher tier. A person decides."),
    "conflict.older": _holds("It is older than the memory that it would replace. A person decides."),
    "conflict.unsigned": _holds("An unsigned record cannot replace a memory. Sign it, or wait for review."),
    "conflict.suspected": _remarks(
        "It may contradict an active memory. Both stay, and are marked. Give a key or target to replace one."
    ),
    "conflict.replaces": _remarks(
        "It {why} an earlier memory. Once admitted it takes that one's place, and supersedes names it."
    ),
    "conflict.value_dropped": _remarks(
        "The memory that it replaces has a typed value, and this one has none."
    ),
    "budget.run": _rejects("The run has spent its risk points. Write less, or in a narrower scope."),
    "budget.hourly": _rejects("The writer has spent this hour's risk points. Try later, under a new id."),
    "budget.observed": _remarks("It is over budget, and passed because budgets are only observed."),
    "revoked.source": _rejects("Its source is revoked. Take the fact from another source."),
    "revoked.writer": _rejects("Its writer is revoked in this tenant. Ask the operator."),
    "revoked.purpose": _rejects("One of its purposes is withdrawn. Send it without that purpose."),
    "revoked.consent": _rejects("Its consent is withdrawn. Ask the subject again, under a new consent_ref."),
    "revoked.parent": _rejects("It derives from a revoked memory. Take the fact from another source."),
    "revoked.rolled_back": _rejects("It was rolled back. Send it under a new id if it still holds."),
    "revoked.deleted": _rejects(
        "Its memory was deleted or corrected. Send it under a new id if it holds again."
    ),
    "erased.subject": _rejects(
        "The subject was erased. If they have returned, use a new candidate_id and source ref; "
        "a system may keep its ref, with an observed_at after the erasure."
    ),
    "erased.tenant": _rejects("The tenant was offboarded. Nothing more can be written in it."),
    "erased.blocked": _rejects("The subject was erased and blocked. Keep nothing about them."),
    "erased.memory": _rejects("It was erased, or derives from an erased memory. Do not send it again."),
}


def objection(code: str, **details: object) -> Objection:
    rule = RULES[code]
    return Objection(code, rule.message.format(**details), rule.outcome)


WITHHELD = "gate.passage_withheld"
CONTESTED_TARGET = "gate.contested_target"
PASSAGE_DROPPED = "gate.passage_dropped"
PAUSED = "gate.paused"
MARKED = "gate.marked_wrong"
NO_CONSENT = "special.no_consent"
FIRST_WRITE = "gate.first_write"
