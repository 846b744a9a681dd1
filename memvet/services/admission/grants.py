"""What a subject has answered to a writer that must ask them."""

from collections.abc import Iterable

from memvet.ledger.transaction import Transaction
from memvet.records import Grant
from memvet.schemas.vocabulary import ANY


def grantee(writer: str, purpose: str) -> str:
    """Give the name that a grant is stored under: `WRITER`, or `WRITER/PURPOSE`.

    No writer's name has a slash.
    """
    return writer if purpose == ANY else f"{writer}/{purpose}"


def parse_grantee(name: str) -> tuple[str, str]:
    """Split a grant's name into its writer and purpose."""
    writer, _, purpose = name.partition("/")
    return writer, purpose or ANY


def answers(tx: Transaction, subject: str, writer: str, purposes: Iterable[str]) -> set[bool | None]:
    """Give the subject's answers for these purposes, with None for no answer.

    An answer for one purpose overrides the answer for all.
    """

    def stored(purpose: str) -> Grant | None:
        return tx.get(Grant, tx.pseudonyms.grant(subject, grantee(writer, purpose)))

    return {grant.allowed if (grant := stored(purpose) or stored(ANY)) else None for purpose in purposes}
