"""Subject requests: find a person, export their data, give them their own page, or erase them."""

from typing import Annotated

from fastapi import Response

from memvet.errors import InvalidInput, NotFound, Refused
from memvet.schemas.proof import MentionRequest, ReadableRequest
from memvet.schemas.removal import Erasure, ErasureRequest
from memvet.schemas.review import AboutSubject
from memvet.schemas.vocabulary import ANY
from memvet.services.access.tokens import issue_link, link_purposes, list_links, revoke_token
from memvet.services.custody.export import count_left_out
from memvet.services.removal.erase import erase_subject
from memvet.services.removal.previews import preview_of
from memvet.services.removal.receipts import list_removals
from memvet.services.removal.verify import verify_erasure
from memvet.services.reports.mentions import find_mentions
from memvet.services.subjects.dossier import dossier
from memvet.web.console.desk import DRY_RUN, Desk, at
from memvet.web.console.readable import download_readable
from memvet.web.console.repeats import repeatable
from memvet.web.console.routes.receipts import MOST_LISTED, is_erasure, to_receipt
from memvet.web.console.visit import pages

router = pages()
AtSubjects = Annotated[Desk, at("subjects")]


@router.get("/subjects")
def show(desk: AtSubjects) -> Response:
    if who := desk.query.get("who"):
        return _found(desk, who, link=None)
    erasures = list(filter(is_erasure, list_removals(*desk.caller, desk.tenant)))
    return desk.page("subjects", subject_id="", dossier=None, removals=erasures[:MOST_LISTED])


@router.post("/subjects")
@repeatable
def find(desk: AtSubjects) -> Response:
    if not 0 < len(subject_id := desk.field("subject")) <= 256:
        raise InvalidInput(desk.say("fault.field", name=desk.say("subjects.id")))
    return desk.redirect(desk.url("/subjects", who=desk.seal(subject_id, "subject")))


@router.post("/subjects/export")
def export(desk: AtSubjects) -> Response:
    subject_id = desk.unseal(desk.field("who"), "subject")
    if desk.field("readable"):
        language, everything = desk.field("language") or None, bool(desk.field("all"))
        request = ReadableRequest(subject_id=subject_id, language=language, all=everything)
        return download_readable(desk, desk.principal, desk.tenant, request)
    return desk.download_export(desk.principal, desk.tenant, subject_id, everything=bool(desk.field("all")))


@router.post("/subjects/link")
def make_link(desk: Annotated[Desk, at("link")]) -> Response:
    who = desk.field("who")
    subject_id = desk.unseal(who, "subject")
    chosen = [str(purpose) for purpose in desk.form.getlist("purpose")]
    offered = link_purposes(*desk.caller, desk.tenant, subject_id)
    is_whole = set(chosen) >= set(offered) and all(offered.values())  # What is kept for a role must be named.
    issued = issue_link(*desk.caller, desk.tenant, subject_id, [ANY] if is_whole else chosen)
    server = desk.request.app.state.options.public_url or str(desk.request.base_url).rstrip("/")
    return _found(
        desk, who, link=f"{server}/me/sign-in?token={issued.token}", link_expires_at=issued.expires_at
    )


@router.post("/subjects/links/{token_id}/withdraw")
def withdraw_link(desk: AtSubjects, token_id: str) -> Response:
    revoke_token(*desk.caller, token_id, link_in=desk.tenant)
    return desk.redirect(
        desk.url("/subjects", who=desk.field("who")), ("done", desk.say("subjects.links.withdrawn"))
    )


@router.post("/subjects/erase")
def erase(desk: AtSubjects) -> Response:
    if not desk.field("sure"):
        raise InvalidInput(desk.say("fault.sure"))
    subject_id = desk.unseal(desk.field("who"), "subject")
    done = erase_subject(
        *desk.caller,
        desk.tenant,
        ErasureRequest(subject_id=subject_id, block=bool(desk.field("block")), **desk.confirmed()),
    )
    return to_receipt(desk, done, subject=subject_id)


@router.post("/subjects/verify")
@repeatable
def verify(desk: AtSubjects) -> Response:
    subject_id = desk.unseal(desk.field("who"), "subject")
    check = verify_erasure(*desk.caller, desk.tenant, AboutSubject(subject_id=subject_id))
    return desk.page("verified", subject_id=subject_id, check=check)


@router.post("/subjects/mentions")
@repeatable
def search(desk: AtSubjects) -> Response:
    request = MentionRequest(name=desk.field("name"), subject_id=desk.unseal(desk.field("who"), "subject"))
    return desk.redirect(
        desk.url("/subjects/mentions", of=desk.seal([request.name, request.subject_id], "mentions"))
    )


@router.get("/subjects/mentions")
def show_mentions(desk: AtSubjects) -> Response:
    name, subject_id = desk.unseal(desk.query.get("of", ""), "mentions")
    request = MentionRequest(name=name, subject_id=subject_id, cursor=desk.query.get("cursor") or None)
    return desk.page("mentions", name=name, page=find_mentions(*desk.caller, desk.tenant, request))


def _foreseen_erasure(desk: Desk, subject_id: str) -> Erasure | None:
    try:
        return erase_subject(*desk.caller, desk.tenant, ErasureRequest(subject_id=subject_id, **DRY_RUN))
    except (NotFound, Refused):  # An unknown person can still be blocked.
        return None


def _found(desk: Desk, who: str, **more: object) -> Response:
    subject_id = desk.unseal(who, "subject")
    found = dossier(*desk.caller, desk.tenant, subject_id)
    shown = [*found.memories, *found.earlier][:MOST_LISTED]
    context = {"who": who, "subject_id": subject_id, "dossier": found, "shown": shown} | more
    context["foreseen"] = _foreseen_erasure(desk, subject_id)
    context["nothing"] = {"kept": [], "preview": preview_of([])}
    context["links"] = list_links(*desk.caller, desk.tenant, subject_id)
    context["left_out"] = count_left_out(*desk.caller, desk.tenant, subject_id)
    purposes = link_purposes(*desk.caller, desk.tenant, subject_id) if desk.may("link") else {}
    return desk.page("subjects", status=200, notices=(), link_purposes=purposes, **context)
