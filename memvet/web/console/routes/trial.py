"""Try it: a dry run of one text through the whole gate."""

import json
import uuid
from typing import Annotated, NamedTuple

from fastapi import Response

from memvet.formats.records import parse_record
from memvet.services.admission.trial import try_record
from memvet.web.console.desk import Desk, at
from memvet.web.console.repeats import repeatable
from memvet.web.console.visit import pages

router = pages()
AtTrial = Annotated[Desk, at("trial")]


class Trial(NamedTuple):
    text: str
    source: str
    purpose: str
    consent: str


@router.get("/try")
def show(desk: AtTrial) -> Response:
    listed = desk.deployment.policy().rules(desk.tenant).purposes or ["assistance"]
    return desk.page("trial", tried=Trial("", "user", next(iter(listed)), ""), case=None)


@router.post("/try")
@repeatable
def decide(desk: AtTrial) -> Response:
    tried = Trial(*map(desk.field, Trial._fields))
    nobody = str(uuid.uuid4())  # So that the answer can say nothing about a real person's memories.
    candidate = {
        "tenant_id": desk.tenant or "trial",
        "subject_id": nobody,
        "text": tried.text,
        "purposes": [tried.purpose],
        "source": {"type": tried.source, "ref": "trial"},
        "consent": "explicit" if tried.consent else None,
    }
    record = parse_record(json.dumps(candidate, ensure_ascii=False).encode(), "trial")
    return desk.page("trial", tried=tried, case=try_record(desk.deployment, record))
