"""What narrows a list, as its address carries it."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

from pydantic import ValidationError

from memvet.errors import InvalidInput
from memvet.schemas.listing import Period, Selection
from memvet.web.console.desk import Desk

# These can name a person, or quote one, so an address carries them sealed.
SEALED = ("source", "subject", "text")


@dataclass(frozen=True)
class Filters:
    """Each as the reviewer typed it. `view` picks one of a page's variants."""

    reason: str
    source: str
    writer: str
    since: str
    until: str
    view: str
    subject: str
    text: str

    @classmethod
    def of(cls, desk: Desk) -> Self:
        given = {name: desk.query.get(name, "") for name in cls.__dataclass_fields__}
        return cls(**given | {name: desk.unseal(given[name]) for name in SEALED if given[name]})

    @property
    def given(self) -> bool:
        return any([self.reason, self.source, self.writer, self.since, self.until, self.subject, self.text])

    def selection(self, desk: Desk) -> Selection:
        try:
            period = Period.model_validate({"since": self.since or None, "until": self.until or None})
        except ValidationError:
            raise InvalidInput(desk.say("fault.date")) from None
        return Selection(
            tenant_id=desk.tenant,
            subject_id=self.subject or None,
            reason=self.reason or None,
            source=self.source or None,
            writer=self.writer or None,
            whole_code=True,  # A list shows one name for each code, and each memory's date of creation.
            by_creation=True,
            **dict(period),
        )


def reason_choices(desk: Desk) -> dict[str, list[str]]:
    """List the reason codes by family, in the catalogue's order."""
    families = groupby(desk.words.names("reason"), key=lambda code: code.partition(".")[0])
    return {family: list(codes) for family, codes in families}
