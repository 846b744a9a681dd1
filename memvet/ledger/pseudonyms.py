"""How each identifier becomes a pseudonym. Stored data depends on these: never change one."""

import hashlib
import json
import unicodedata
from collections.abc import Callable
from typing import Any

from memvet.ledger.keyring import Keyring
from memvet.schemas.vocabulary import Scope


def spellings(name: str) -> list[str]:
    """A name as given, and with its accents composed and apart. They look alike, and keyboards differ."""
    if name.isascii():
        return [name]
    return list(dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]))


def portable_mark(key: bytes, *parts: str) -> str:
    """A pseudonym that a deployment with another key file can make too, once an export has given it `key`."""
    message = unicodedata.normalize("NFC", "\x1f".join(parts)).encode(errors="surrogatepass")
    return hashlib.blake2b(message, key=key, digest_size=16).hexdigest()


class Pseudonyms:
    def __init__(self, keyring: Keyring, knows_subject: Callable[[str], bool]) -> None:
        self._keyring = keyring
        self._mark = keyring.pseudonym
        self._knows_subject = knows_subject

    def subject(self, tenant: str, subject_id: str) -> str:
        return self.subjects(tenant, subject_id)[0]

    def subjects(self, tenant: str, subject_id: str) -> list[str]:
        """The marks under which the ledger knows this id's spellings, or else that of the composed one."""
        marks = [self._mark("subject", tenant, spelling) for spelling in spellings(subject_id)]
        if len(marks) == 1:
            return marks
        known = [mark for mark in marks if self._knows_subject(mark)]
        return known or [self._mark("subject", tenant, unicodedata.normalize("NFC", subject_id))]

    def portable_key(self, tenant: str) -> bytes:
        return self._keyring.derived_key("portable", tenant)

    def rollbacks(self, tenant: str) -> str:
        return self._mark("rollbacks", tenant)

    def source(self, tenant: str, ref: str) -> str:
        return self._mark("source", tenant, ref)

    def consent(self, tenant: str, ref: str) -> str:
        return self._mark("consent", tenant, ref)

    def run(self, tenant: str, run_id: str) -> str:
        return self._mark("run", tenant, run_id)

    def writer(self, tenant: str, name: str) -> str:
        return self._mark("writer", tenant, name)

    def purpose(self, tenant: str, purpose: str, subject: str | None) -> str:
        return self._mark("purpose", tenant, purpose, subject or "")

    def erased_source(self, subject: str, source: str) -> str:
        return self._mark("erased-source", subject, source)

    def grant(self, subject: str, writer: str) -> str:
        return self._mark("grant", subject, writer)

    def handle(self, tenant: str, writer: str, candidate_id: str) -> str:
        return self._mark("handle", tenant, writer, candidate_id)

    def digest(self, fields: Any) -> str:
        return self._mark("digest", json.dumps(fields, sort_keys=True, separators=(",", ":")))

    def record_id(self, *parts: str) -> str:
        """Shaped as a UUID, which Qdrant needs of a point's id."""
        mark = self._mark("id", *parts)
        return f"{mark[:8]}-{mark[8:12]}-{mark[12:16]}-{mark[16:20]}-{mark[20:]}"

    def owner(
        self, scope: Scope, tenant: str, subject: str | None, agent_id: str | None, run_id: str | None
    ) -> str:
        """Who may recall a memory of this scope."""
        parts = {
            "run": (tenant, subject, run_id),
            "user": (tenant, subject),
            "agent": (tenant, agent_id),
            "tenant": (tenant,),
            "global": (),
        }[scope]
        return self._mark("owner", scope, *(part or "" for part in parts))

    def slot(self, tenant: str, owner: str, key: str) -> str:
        return self._mark("slot", tenant, owner, key.casefold())

    def fingerprint(self, tenant: str, owner: str, folded_content: str) -> str:
        return self._mark("fingerprint", tenant, owner, folded_content)

    def topic(self, tenant: str, owner: str, topic: str) -> str:
        return self._mark("topic", tenant, owner, topic)

    def run_account(self, run: str, writer: str) -> str:
        return self._mark("run-account", run, writer)

    def hour_account(self, tenant: str, writer: str, hour: int) -> str:
        return self._mark("hour-account", tenant, writer, str(hour))
