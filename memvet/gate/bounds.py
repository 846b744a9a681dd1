"""What a writer, and the policy's lists, allow a candidate to be."""

from memvet.schemas.candidate import Candidate
from memvet.schemas.policy import Listed, Rules
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import ANY
from memvet.schemas.writer import UNSIGNED, Writer


def covers(allowed: tuple[str, ...], name: str) -> bool:
    return ANY in allowed or name in allowed


def out_of_bounds(candidate: Candidate, writer: Writer) -> list[Objection]:
    within = {
        "tenant_id": covers(writer.tenants, candidate.tenant_id),
        "source.type": candidate.source.type in writer.source_types,
        "scope": candidate.scope in writer.scopes,
        "purpose": all(covers(writer.purposes, purpose) for purpose in candidate.purposes),
        "op": writer.name != UNSIGNED or candidate.op == "add",
    }
    return [objection("auth.out_of_bounds", field=field) for field, allowed in within.items() if not allowed]


def unlisted(candidate: Candidate, rules: Rules) -> list[Objection]:
    return [
        objection("gate.not_listed", field=field) for field, entry in listings(candidate, rules) if not entry
    ]


def listings(candidate: Candidate, rules: Rules) -> list[tuple[str, Listed | None]]:
    """Give the register's entry for each purpose, kind and category that the policy keeps a list of."""
    entries: list[tuple[str, Listed | None]] = []
    if rules.purposes is not None:
        entries += [("purpose", rules.purposes.get(purpose)) for purpose in candidate.purposes]
    if rules.kinds is not None:
        entries.append(("kind", rules.kinds.get(candidate.kind)))
    if rules.categories is not None and candidate.category:
        entries.append(("category", rules.categories.get(candidate.category)))
    return entries
