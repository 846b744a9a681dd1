"""Leave out of a subject's export what is withheld from them, and what would give it away."""

from collections.abc import Iterable, Iterator
from typing import Any

from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas import export
from memvet.services.admission.grants import parse_grantee
from memvet.services.lifecycle.role_limits import LISTS, KeptForRoles, Withheld


def without_withheld(
    tx: Transaction, subject: str, withheld: Withheld, lines: Iterable[export.RecordLine]
) -> Iterator[export.RecordLine]:
    """Leave the withheld memories out of an export.

    What remains still imports. It may hold the bare id of a withheld parent or successor.
    """
    kept = withheld.kept
    writes = [row for row in tx.find(Submission, subject=subject) if row.id not in withheld.decisions]
    writers, handles = {row.writer for row in writes}, {row.handle for row in writes}
    for line in lines:
        match line:
            case export.PolicyLine():
                yield line.model_copy(update={"document": _policy(line.document, kept)})
            case export.HoldLine():
                yield line
            case export.RemovalLine() if line.kind in ("subject", "memory"):
                yield line  # An erasure names nothing, and must go on barring all that it took.
            case export.RemovalLine() if not (line.kind == "purpose" and line.name in kept.purposes):
                candidates = [handle for handle in line.marks.candidates if handle in handles]
                if candidates or line.marks.subject == subject:
                    pseudonyms = line.marks.model_copy(update={"candidates": candidates})
                    yield line.model_copy(update={"marks": pseudonyms})
            case export.MemoryLine() if line.id not in withheld.memories:
                yield _memory(line, withheld)
            case export.DecisionLine() if line.id not in withheld.decisions:
                yield _decision(line, withheld)
            case export.ReceiptLine() if line.id not in withheld.receipts:
                memories = [item for item in line.memories if item.memory_id not in withheld.memories]
                actions = [item for item in line.actions if withheld.memories.isdisjoint(item.memory_ids)]
                yield line.model_copy(update={"memories": memories, "actions": actions})
            case export.GrantLine():
                writer, purpose = parse_grantee(line.writer)
                if writer in writers and purpose not in kept.purposes:
                    yield line


def _policy(settings: dict[str, Any], kept: KeptForRoles) -> dict[str, Any]:
    shown = dict(settings)
    hidden = {name: getattr(kept, name) for name in LISTS}
    hidden |= {"category_overrides": kept.categories, "purpose_labels": kept.purposes}
    for listing, names in hidden.items():
        if entries := shown.get(listing):
            shown[listing] = {name: entry for name, entry in entries.items() if name not in names}
    if tenants := shown.get("tenants"):
        shown["tenants"] = {tenant: _policy(own, kept) for tenant, own in tenants.items()}
    return shown


def _memory(line: export.MemoryLine, withheld: Withheld) -> export.MemoryLine:
    changes = {
        "conflicts": [other for other in line.conflicts if other not in withheld.memories],
        "reviews": [item for item in line.reviews if item.other_id not in withheld.memories],
        "history": [
            state.model_copy(update={"purposes": withheld.kept.open_purposes(state.purposes)})
            for state in line.history
        ],
    }
    return line.model_copy(update=changes)


def _decision(line: export.DecisionLine, withheld: Withheld) -> export.DecisionLine:
    """Filter one decision's line. Its memory may once have had a kept purpose too."""
    kept = withheld.kept
    changes: dict[str, Any] = {
        "purposes": kept.open_purposes(line.purposes),
        "effects": [effect for effect in line.effects if effect.get("memory_id") not in withheld.memories],
        "reviews": [
            item.model_copy(update={"other_id": None}) if item.other_id in withheld.memories else item
            for item in line.reviews
        ],
    }
    if line.provenance and not kept.purposes.isdisjoint(sent := line.provenance.get("purposes") or ()):
        changes |= {"provenance": line.provenance | {"purposes": kept.open_purposes(sent)}, "verbatim": False}
    return line.model_copy(update=changes)
