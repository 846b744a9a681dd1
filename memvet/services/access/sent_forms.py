"""One-time ids for the console's forms: the first post acts, and a repeat gets its answer."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

from memvet.errors import Denied, Refused, Unavailable
from memvet.ledger.queries import forms
from memvet.schemas.vocabulary import DAY, HOUR
from memvet.services.runtime.deployment import Deployment

_LIFE_SECONDS = DAY
_ID = re.compile(r"([0-9]{1,12})-[0-9a-f]{32}")


class StillRunning(Refused):
    """Another post of this form has no answer yet."""

    def __init__(self) -> None:
        super().__init__("This form was sent already, and has no answer yet.", code="form_running")


def new_form_id(deployment: Deployment) -> str:
    """Make an id. It is dated, so that a form is refused by the time that the ledger forgets it."""
    return f"{int(deployment.now())}-{secrets.token_hex(16)}"


class SentForm:
    """One post of a form.

    The ledger never gets the id, and the answer's key derives from it. So only the browser that has the form
    can open its answer: the ledger and the key file together cannot.
    """

    def __init__(self, deployment: Deployment, form_id: str, contents: object) -> None:
        self._deployment, self._form_id, self._is_claimed = deployment, form_id, False
        keyring, spelt = deployment.keyring, json.dumps([form_id, contents])
        self._row = keyring.pseudonym("sent form", form_id)
        self._digest = keyring.pseudonym("form contents", spelt)
        self._cipher = keyring.cipher("form answer", spelt)

    def first_answer(self) -> Any:
        """Give the answer to an earlier post, or None. Raises `Refused` if there was one that cannot answer this."""
        with self._deployment.ledger.reading() as connection:
            found = forms.find_form(connection, self._row)
        if found is None:
            return None
        digest, due_at, answer = found
        if due_at is None:
            raise StillRunning
        if digest != self._digest:
            raise Refused("This form was sent already, with other entries.", code="form_changed")
        if answer is None or due_at <= self._deployment.now():
            raise Refused("This form was carried out already.", code="form_spent")
        return json.loads(self._cipher.decrypt(answer))

    def claim(self, tenant: str) -> None:
        """Become the one post that acts. Call it once the sender is known, as it writes to the ledger."""
        if not (parts := _ID.fullmatch(self._form_id)):
            raise Denied("This form has no one-time id.", code="form_expired")
        now, expires_at = self._deployment.now(), int(parts[1]) + _LIFE_SECONDS
        if not now < expires_at < now + _LIFE_SECONDS + HOUR:  # Another server's clock may differ.
            raise Refused("This form has expired.", code="form_expired")
        with self._deployment.ledger.writing() as connection:
            is_first = forms.insert_form(connection, self._row, tenant, self._digest, expires_at + HOUR)
        if not is_first:
            raise StillRunning
        self._is_claimed = True

    def keep(self, answer: object, seconds: float) -> None:
        """Store the answer. If the ledger is down, the sender still gets it, and the form stays spent."""
        if self._is_claimed:
            sealed = self._cipher.encrypt(json.dumps(answer).encode())
            with suppress(Unavailable), self._deployment.ledger.writing() as connection:
                forms.store_answer(connection, self._row, sealed, self._deployment.now() + seconds)

    def release(self) -> None:
        """Let the form be sent again, since this post changed nothing."""
        if self._is_claimed:
            with suppress(Unavailable), self._deployment.ledger.writing() as connection:
                forms.delete_form(connection, self._row)
