"""The console's forms that have been sent, and their sealed answers."""

from sqlalchemy import ColumnElement, Connection, Select, delete, or_, select, update

from memvet.ledger.sql import insert_missing
from memvet.ledger.tables import sent_forms

_COLUMN = sent_forms.c


def find_form(connection: Connection, form: str) -> tuple[str, float | None, bytes | None] | None:
    """Give the digest of its fields, the time at which its answer lapses, and the answer."""
    row = connection.execute(select(*_COLUMN["digest", "answer_due_at", "answer"]).where(_COLUMN.id == form))
    return next(((digest, due_at, answer) for digest, due_at, answer in row.all()), None)


def insert_form(connection: Connection, form: str, tenant: str, digest: str, due_at: float) -> bool:
    """Store it, unless it is there already. True for exactly one of any number of callers."""
    row = {"id": form, "tenant": tenant, "digest": digest, "due_at": due_at}
    return insert_missing(connection, sent_forms, [row])


def store_answer(connection: Connection, form: str, answer: bytes, due_at: float) -> None:
    connection.execute(
        update(sent_forms).where(_COLUMN.id == form).values(answer=answer, answer_due_at=due_at)
    )


def delete_form(connection: Connection, form: str) -> None:
    connection.execute(delete(sent_forms).where(_COLUMN.id == form))


def drop_answers(connection: Connection, tenant: str) -> None:
    """Drop a tenant's answers. Their forms stay spent."""
    _drop_answers(connection, _COLUMN.tenant == tenant)


def has_due_forms(connection: Connection, now: float) -> bool:
    due = or_(_COLUMN.due_at <= now, _COLUMN.answer.is_not(None) & (_COLUMN.answer_due_at <= now))
    return connection.scalar(select(_COLUMN.id).where(due).limit(1)) is not None


def drop_due_forms(connection: Connection, now: float) -> None:
    connection.execute(delete(sent_forms).where(_COLUMN.id.in_(_unlocked(_COLUMN.due_at <= now))))
    _drop_answers(connection, _COLUMN.answer_due_at <= now)


def _drop_answers(connection: Connection, condition: ColumnElement[bool]) -> None:
    answered = _unlocked(condition & _COLUMN.answer.is_not(None))
    connection.execute(update(sent_forms).where(_COLUMN.id.in_(answered)).values(answer=None))


def _unlocked(condition: ColumnElement[bool]) -> Select[str]:
    """Whoever has such a row locked is dropping it too. Waiting for them could deadlock."""
    return select(_COLUMN.id).where(condition).with_for_update(skip_locked=True)
