"""How each identifier becomes a pseudonym. Stored data depends on these: never change one."""

import hashlib
import json
import unicodedata
from collections.abc import Callable
from typing import Any

from memvet.ledger.keyring import Keyring
from memvet.schemas.vocabulary import Scope


def spellings(name: str) -> list[str]:
    """List a name as given, and with its accents composed and apart: keyboards differ."""
    if name.isascii():
        return [name]
    return list(dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]))


def portable_pseudonym(key: bytes, *parts: str) -> str:
    """Make a pseudonym that another deployment can make too, once an export has given it `key`."""
    message = unicodedata.normalize("NFC", "\x1f".join(parts)).encode(errors="surrogatepass")
    return hashlib.blake2b(message, key=key, digest_size=16).hexdigest()


class Pseudonyms:
    def __init__(self, keyring: Keyring, knows_subject: Callable[[str], bool]) -> None:
        self._keyring = keyring
        self._make = keyring.pseudonym
        self._knows_subject = knows_subject

    def subject(self, tenant: str, subject_id: str) -> str:
        return self.subjects(tenant, subject_id)[0]

    def subjects(self, tenant: str, subject_id: str) -> list[str]:
        """List the pseudonyms under which the ledger knows this id's spellings, or else that of the composed one."""
        pseudonyms = [self._make("subject", tenant, spelling) for spelling in spellings(subject_id)]
        if len(pseudonyms) == 1:
            return pseudonyms
        known = [pseudonym for pseudonym in pseudonyms if self._knows_subject(pseudonym)]
        return known or [self._make("subject", tenant, unicodedata.normalize("NFC", subject_id))]

    def portable_key(self, tenant: str) -> bytes:
        return self._keyring.derived_key("portable", tenant)

    def rollbacks(self, tenant: str) -> str:
        return self._make("rollbacks", tenant)

    def tenant(self, tenant: str) -> str:
        return self._make("tenant", tenant)

    def source(self, tenant: str, ref: str) -> str:
        return self._make("source", tenant, ref)

    def consent(self, tenant: str, ref: str) -> str:
        return self._make("consent", tenant, ref)

    def run(self, tenant: str, run_id: str) -> str:
        return self._make("run", tenant, run_id)

    def writer(self, tenant: str, name: str) -> str:
        return self._make("writer", tenant, name)

    def purpose(self, tenant: str, purpose: str, subject: str | None) -> str:
        return self._make("purpose", tenant, purpose, subject or "")

    def erased_source(self, subject: str, source: str) -> str:
        return self._make("erased-source", subject, source)

    def grant(self, subject: str, writer: str) -> str:
        return self._make("grant", subject, writer)

    def handle(self, tenant: str, writer: str, candidate_id: str) -> str:
        return self._make("handle", tenant, writer, candidate_id)

    def digest(self, fields: Any) -> str:
        return self._make("digest", json.dumps(fields, sort_keys=True, separators=(",", ":")))

    def record_id(self, *parts: str) -> str:
        """Make an id shaped as a UUID, which Qdrant needs of a point's id."""
        pseudonym = self._make("id", *parts)
        return f"{pseudonym[:8]}-{pseudonym[8:12]}-{pseudonym[12:16]}-{pseudonym[16:20]}-{pseudonym[20:]}"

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
        return self._make("owner", scope, *(part or "" for part in parts))

    def slot(self, tenant: str, owner: str, key: str) -> str:
        return self._make("slot", tenant, owner, key.casefold())

    def fingerprint(self, tenant: str, owner: str, folded_content: str) -> str:
        return self._make("fingerprint", tenant, owner, folded_content)

    def topic(self, tenant: str, owner: str, topic: str) -> str:
        return self._make("topic", tenant, owner, topic)

    def run_account(self, run: str, writer: str) -> str:
        return self._make("run-account", run, writer)

    def hour_account(self, tenant: str, writer: str, hour: int) -> str:
        return self._make("hour-account", tenant, writer, str(hour))
