"""The subject's own page, reached by an expiring link."""

from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Response

from memvet.errors import Denied, NotFound, Refused
from memvet.schemas.decision import Decision
from memvet.schemas.proof import ReadableRequest
from memvet.services.access.tokens import identify
from memvet.services.runtime.principal import Principal
from memvet.services.subjects import contests, deletion, statements, waiting, writers
from memvet.services.subjects.dossier import dossier
from memvet.services.subjects.reach import person_of
from memvet.web.auth import audited
from memvet.web.caller import Caller
from memvet.web.console.readable import download_readable
from memvet.web.console.text import weightiest_first
from memvet.web.console.visit import Anyone, Interruption, Notice, Visit, pages

router = pages()

# Apart from the reviewers' cookie, so that an officer can open a link without being signed out.
_COOKIE = "memvet_subject"
_HOME = "/me"


class OwnPage(Visit):
    def __init__(self, visit: Anyone) -> None:
        super().__init__(visit.request, visit.form)
        self.link = _identify(self, self.request.cookies.get(_COOKIE, ""))
        self.caller = Caller(self.deployment, self.link)
        self.tenant, self.subject_id = person_of(self.link)
        self.begin_session(self.link.token_id, self.tenant)

    def back(self) -> str:
        return _HOME

    def page_of_records(self, template: str, **shown: Any) -> Response:
        purpose_name = partial(self.words.purpose, rules=self.deployment.policy().rules(self.tenant))
        return self.page(template, purpose_name=purpose_name, link_purposes=self.link.purpose_limit, **shown)

    def tell(self, notice: Notice) -> Response:
        return self.redirect(_HOME, notice)

    def tell_decision(self, decision: Decision, done: str) -> Response:
        if decision.outcome == "admitted":
            return self.tell(("done", self.say(done)))
        code = weightiest_first(reason.code for reason in decision.reasons)[0]
        return self.tell(("warning", self.say(f"me.{decision.outcome}", reason=self.words.reason(code))))


Own = Annotated[OwnPage, Depends(OwnPage)]


@router.get("/me/sign-in")
def sign_in(visit: Anyone) -> Response:
    token = visit.query.get("token", "")
    _identify(visit, token)
    response = visit.redirect(_HOME)
    visit.set_cookie(response, _COOKIE, token, path=_HOME)
    return response


@router.post("/me/sign-out")
def sign_out(own: Own) -> Response:
    response = own.page("message", key="me.signed_out", detail=None, back=None)
    response.delete_cookie(_COOKIE, path=_HOME)
    return response


@router.get(_HOME)
def show(own: Own) -> Response:
    found = dossier(*own.caller, own.tenant, own.subject_id)
    return own.page_of_records("me", dossier=found, tenant=own.tenant)


@router.post("/me/memories/{memory_id}/confirm")
def confirm(own: Own, memory_id: str) -> Response:
    decision = statements.confirm(*own.caller, memory_id)
    return own.tell_decision(decision, "me.confirm.done")


@router.post("/me/memories/{memory_id}/bring-back")
def bring_back(own: Own, memory_id: str) -> Response:
    decision = statements.bring_back(*own.caller, memory_id)
    return own.tell_decision(decision, "me.bring_back.done")


@router.post("/me/memories/{memory_id}/correct")
def correct(own: Own, memory_id: str) -> Response:
    decision = statements.correct(
        *own.caller, memory_id, own.field("text"), keep_value=bool(own.field("keep_value"))
    )
    lost_value = any(reason.code == "conflict.value_dropped" for reason in decision.reasons)
    return own.tell_decision(decision, "me.correct.done_without_value" if lost_value else "me.correct.done")


@router.post("/me/memories/{memory_id}/contest")
def contest(own: Own, memory_id: str) -> Response:
    contests.contest(*own.caller, memory_id, own.field("note"))
    return own.tell(("done", own.say("me.contest.done")))


@router.get("/me/memories/{memory_id}/delete")
def preview_deletion(own: Own, memory_id: str) -> Response:
    try:
        preview = deletion.preview_deletion(*own.caller, memory_id)
    except (NotFound, Refused) as error:  # As on going back, after the deletion.
        return own.tell(("failed", own.explain(error)))
    return own.page_of_records("me_delete", preview=preview)


@router.post("/me/memories/{memory_id}/delete")
def delete(own: Own, memory_id: str) -> Response:
    erasure = deletion.delete(*own.caller, memory_id, preview=own.field("preview"))
    if erasure is None:
        return own.tell(("warning", own.say("me.request.done")))
    if erasure.kept:
        return own.tell(("warning", own.say("holds.own_copy")))
    return own.tell(("done", own.say("me.delete.done", count=erasure.memory_count)))


@router.post("/me/held/{decision_id}/withdraw")
def withdraw(own: Own, decision_id: str) -> Response:
    waiting.withdraw_held(*own.caller, decision_id)
    return own.tell(("done", own.say("me.withdraw.done")))


@router.post("/me/export")
def export(own: Own) -> Response:
    if own.field("readable"):
        request = ReadableRequest(subject_id=own.subject_id, language=own.words.language)
        return download_readable(own, own.link, own.tenant, request)
    return own.download_export(own.link, own.tenant, own.subject_id)


@router.post("/me/writers")
def answer(own: Own) -> Response:
    allowed = bool(own.field("allow"))
    may_change = own.field("may_change").split()
    decisions = writers.answer(*own.caller, own.field("writer"), allowed=allowed, may_change=may_change)
    if any(decision.outcome == "quarantined" for decision in decisions):
        return own.tell(("warning", own.say("me.writers.some_wait")))
    return own.tell(("done", own.say("me.writers.done")))


def _identify(visit: Visit, token: str) -> Principal:
    try:
        with audited(visit.request, "link", token) if token else nullcontext():
            link = identify(visit.deployment, token)
    except Denied:
        link = None
    if link is None or link.subject_id is None:  # Also once the subject is erased.
        response = visit.page("message", status=401, key="error.link", detail=None, back=None, here=_HOME)
        response.delete_cookie(_COOKIE, path=_HOME)  # Or the next click would open an earlier link's page.
        raise Interruption(response)
    return link
