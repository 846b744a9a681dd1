"""An export's pseudonyms under another key file: each is made again from the name that it stood for."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from memvet.gate.plan import LookupKeys
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas import export
from memvet.schemas.candidate import Candidate
from memvet.schemas.vocabulary import NO_TENANT, Model
from memvet.services.admission.context import lookup_keys
from memvet.services.custody.export import sent_digest
from memvet.services.lifecycle.hold_changes import marks_of_target

_REDACTED = "[redacted]"
_NAMING_FIELDS = ("subject_id", "agent_id", "run_id", "scope", "kind", "consent", "consent_ref", "source")


class Translation:
    """A pseudonym whose name the export does not hold stays as it is, and so matches nothing that is written here."""

    def __init__(self, pseudonyms: Pseudonyms, tenant: str, *, same_key: bool) -> None:
        self._pseudonyms, self._tenant, self.same_key = pseudonyms, tenant, same_key
        self._new: dict[str, str] = {}
        self._contents: dict[str, dict[str, Any]] = {}

    def of(self, pseudonym: str) -> str:
        return self._new.get(pseudonym, pseudonym)

    def fields(self, exported: Model) -> dict[str, Any]:
        return {name: pseudonym and self.of(pseudonym) for name, pseudonym in exported}

    def digest(self, line: export.DecisionLine) -> str | None:
        """Translate a digest. Without one, the candidate id alone says that a redelivered record is this one."""
        digest = line.marks.digest
        if digest is None or self.same_key or digest in self._new:
            return digest and self.of(digest)
        return None if line.holds_id else digest

    def tombstone_key(self, line: export.RemovalLine) -> str | None:
        barred, tenant = line.marks.barred, self._tenant
        if line.kind == "tenant":
            return self._pseudonyms.tenant(tenant)
        if barred is None or self.same_key or barred in self._new or line.name is None:
            return barred and self.of(barred)
        if line.kind == "purpose":
            return self._pseudonyms.purpose(
                tenant, line.name, line.marks.subject and self.of(line.marks.subject)
            )
        makers = {
            "source": self._pseudonyms.source,
            "writer": self._pseudonyms.writer,
            "consent": self._pseudonyms.consent,
        }
        return makers[line.kind](tenant, line.name) if line.kind in makers else barred

    def loses_a_tombstone(self, line: export.RemovalLine) -> bool:
        exported = line.marks
        if self.same_key or line.portable:
            return False
        if line.kind in ("memory", "rollback"):
            return any(handle not in self._new for handle in exported.candidates)
        if line.kind == "subject" and any(source not in self._new for source in exported.sources):
            return True
        return self.tombstone_key(line) == exported.barred or bool(
            exported.subject and exported.subject not in self._new
        )

    def learn(self, tx: Transaction, lines: Sequence[export.RecordLine]) -> None:
        if self.same_key:
            return
        here = tx.load(Submission, [line.id for line in lines if isinstance(line, export.DecisionLine)])
        for line in lines:
            match line:
                case export.RemovalLine():
                    self._learn_names(line.marks, {"subject_id": line.subject_id})
                case export.HoldLine() if line.name and _REDACTED not in line.name:
                    tenant = NO_TENANT if line.every_tenant else self._tenant
                    self._new[line.mark] = marks_of_target(tx, tenant, line.target, line.name)[0]
                case export.KeptLine():
                    self._learn_kept(line.record)
                case export.MemoryLine():
                    self._learn_memory(tx, line)
                case export.DecisionLine() if line.id in here:
                    # An earlier import knew these names, even if the exporter has since erased them.
                    self._pair(line.marks, here[line.id], *export.DecisionMarks.model_fields)
                case export.DecisionLine():
                    self._learn_decision(tx, line)
                case export.ReceiptLine():
                    self._learn_names(line.marks, line.request or {})

    def _learn_memory(self, tx: Transaction, line: export.MemoryLine) -> None:
        content = line.content.model_dump(exclude={"restrictions"}) if line.content else {}
        self._contents[line.id] = content
        if keys := self._lookup_keys(tx, line.model_dump(include=set(_NAMING_FIELDS)), content):
            self._pair(line.marks, keys, "subject", "owner", *(("slot", "fingerprint") if content else ()))

    def _learn_decision(self, tx: Transaction, line: export.DecisionLine) -> None:
        provenance, exported = line.provenance or {}, line.marks
        if keys := self._lookup_keys(tx, {name: provenance.get(name) for name in _NAMING_FIELDS}, {}):
            sourced = ("source", "consent") if provenance["source"]["ref"] != _REDACTED else ()
            self._pair(exported, keys, "subject", "run", *sourced)
        content = line.content or self._contents.get(line.memory_id or "")
        digest = (
            sent_digest(self._pseudonyms, provenance, content, named=line.named) if line.verbatim else None
        )
        if digest and exported.digest:
            self._new[exported.digest] = digest
        if candidate_id := provenance.get("candidate_id") if line.named else digest:
            self._new[exported.handle] = self._pseudonyms.handle(self._tenant, line.writer, str(candidate_id))

    def _learn_kept(self, record: dict[str, Any]) -> None:
        provenance = record.get("provenance") or {}
        if record["subject"] and (subject_id := provenance.get("subject_id")):
            self._new[record["subject"]] = self._pseudonyms.subject(self._tenant, subject_id)
        if record.get("source") and "source" in provenance and provenance["source"]["ref"] != _REDACTED:
            self._new[record["source"]] = self._pseudonyms.source(self._tenant, provenance["source"]["ref"])

    def _learn_names(
        self, exported: export.RemovalMarks | export.ReceiptMarks, names: dict[str, Any]
    ) -> None:
        if exported.subject and (subject_id := names.get("subject_id")):
            self._new[exported.subject] = self._pseudonyms.subject(self._tenant, str(subject_id))
        if isinstance(exported, export.ReceiptMarks) and exported.run and (run_id := names.get("run_id")):
            self._new[exported.run] = self._pseudonyms.run(self._tenant, str(run_id))

    def _lookup_keys(
        self, tx: Transaction, names: dict[str, Any], content: dict[str, Any]
    ) -> LookupKeys | None:
        # Purposes play no part in these pseudonyms, and text none but the memory's own.
        fields = {"tenant_id": self._tenant, "purposes": ["any"], **names, **(content or {"text": "any"})}
        try:
            return lookup_keys(tx, Candidate.model_validate(fields), "", "")
        except ValidationError:
            return None

    def _pair(self, old: Model, new: LookupKeys | Submission, *names: str) -> None:
        for name in names:
            if (before := getattr(old, name)) and (after := getattr(new, name)) and before != after:
                self._new[before] = after
