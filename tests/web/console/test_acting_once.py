"""A form acts once, and a repeat shows the first result."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from memvet.ledger.tables import sent_forms
from memvet.services.access.tokens import issue_token
from memvet.services.upkeep import sweep
from memvet.web.app import create_app
from tests.harness import REVIEWER, ROOT, SUBJECT, TENANT
from tests.use_cases import erase_subject
from tests.web.forms import hidden_fields

NEW_TOKEN = {"name": "agent", "role": "reader", "for_tenant": TENANT, "back": "/access"}


@pytest.fixture
def connect(gate):
    """Gives a client of a server of its own. All of them share one session and one ledger."""
    token = issue_token(gate.deployment, name="dpo", role="operator", tenants=[TENANT]).token
    cookies = {"memvet_session": token}
    return lambda: TestClient(create_app(gate.deployment), base_url="http://127.0.0.1", cookies=cookies)


def form(client, **fields):
    return hidden_fields(client.get("/try").text) | fields


def secret_in(answer):
    found = re.search(r'name="issued" value="(.+?)"', answer.text)
    return found and found[1]


def stored(gate):
    with gate.deployment.ledger.reading() as connection:
        return connection.execute(select(sent_forms)).all()


def test_simultaneous_posts_to_two_servers_act_once_and_get_one_answer(gate, connect):
    clients = [connect(), connect()]
    sent, together = form(clients[0], **NEW_TOKEN), Barrier(6)

    def post(client):
        together.wait()
        return secret_in(client.post("/access/tokens", data=sent))

    with ThreadPoolExecutor(6) as pool:
        (secret,) = set(pool.map(post, clients * 3))
    assert secret and clients[0].get("/access").text.count("<bdi>agent</bdi>") == 1
    assert secret not in repr(stored(gate)) and sent["form_id"] not in repr(stored(gate))

    gate.advance(hours=0.01)
    late = clients[1].post("/access/tokens", data=sent)
    assert secret not in late.text and "carried out already" in late.text
    sweep(gate.deployment)
    assert [row.answer for row in stored(gate)] == [None]
    gate.advance(days=2)
    sweep(gate.deployment)
    expired = clients[1].post("/access/tokens", data=sent)
    assert "has expired" in expired.text and expired.text.count("<bdi>agent</bdi>") == 1
    assert stored(gate) == []


def test_a_failed_form_can_be_corrected_and_one_that_acted_cannot(gate, connect):
    client = connect()
    sent = form(client, **NEW_TOKEN)
    assert "notice failed" in client.post("/access/tokens", data=sent | {"days": "soon"}).text
    assert secret_in(client.post("/access/tokens", data=sent))
    edited = client.post("/access/tokens", data=sent | {"name": "another"})
    assert "What you sent just now was not" in edited.text
    assert not secret_in(edited) and "<bdi>another</bdi>" not in edited.text
    assert edited.text.count("<bdi>agent</bdi>") == 1
    assert client.post("/access/tokens", data=sent | {"form_id": ""}).status_code == 403


def test_a_search_and_a_download_may_be_sent_again_and_no_answer_outlives_an_erasure(gate, connect):
    gate.remember("Prefers aisle seats")
    client = connect()
    search = form(client)
    assert "aisle" not in client.post("/subjects", data=search | {"subject": "nobody"}).text
    who = client.post("/subjects", data=search | {"subject": SUBJECT}).url.params["who"]
    export = form(client, who=who)
    for more in ({}, {"readable": "yes"}):
        assert "aisle" in client.post("/subjects/export", data=export | more).text
    assert stored(gate) == []

    link = form(client, who=who, purpose="travel", back="/subjects")
    assert "/me/sign-in" in client.post("/subjects/link", data=link).text
    assert SUBJECT not in repr(stored(gate)) and "aisle" not in repr(stored(gate))
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert [row.answer for row in stored(gate)] == [None]
    assert "aisle" not in client.post("/subjects/link", data=link).text


def test_a_form_whose_server_died_does_not_act_again_and_a_fresh_one_does(gate, connect, monkeypatch):
    client = connect()
    sent = form(client, **NEW_TOKEN)
    with monkeypatch.context() as patch:
        patch.setattr("memvet.web.console.repeats.settle_form", lambda *_: None)
        client.post("/access/tokens", data=sent)
    monkeypatch.setattr("memvet.web.console.visit._REPEAT_WAITS_SECONDS", 0.05)
    repeat = client.post("/access/tokens", data=sent)
    assert "Check whether it took effect" in repeat.text and repeat.text.count("<bdi>agent</bdi>") == 1
    assert secret_in(client.post("/access/tokens", data=form(client, **NEW_TOKEN)))


def test_a_pause_of_the_tenant_does_not_ignore_another_name(gate, connect):
    gate.remember()
    client, pause = connect(), {"kind": "pause", "target": "tenant", "reason": "Ticket 12", "back": "/holds"}
    assert "notice failed" in client.post("/holds", data=form(client, name="bot", **pause)).text
    assert "notice done" in client.post("/holds", data=form(client, **pause)).text


def test_only_the_shared_macro_makes_a_form_that_posts():
    pages = (ROOT / "memvet/web/console/templates").glob("*.html")
    assert [page.name for page in pages if 'method="post"' in page.read_text("utf-8")] == ["parts.html"]
