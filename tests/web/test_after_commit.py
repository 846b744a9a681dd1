"""A committed change is reported as done while the index is down."""

import json

import pytest

import memvet
from memvet.errors import Unavailable
from memvet.services.runtime.principal import Principal
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate, write_lines
from tests.services.custody.story import run
from tests.use_cases import list_entries
from tests.web.forms import hidden_fields
from tests.web.scene import REASON, TEXT, Site, ok


@pytest.fixture
def tenant(gate):
    return Site(gate).tenant(TENANT)


def break_index(gate):
    gate.deployment.index_handle.release()
    for path in gate.settings.index_folder.rglob("*.json"):
        path.write_text("{")


def post_form(tenant, sign_in, page, path, **fields):
    http = tenant.site.http
    http.get(sign_in)
    answer = http.post(path, data=hidden_fields(http.get(page).text) | {"back": page} | fields)
    assert answer.status_code == 200 and 'class="notice done"' in answer.text


def test_the_console_the_subjects_page_and_the_api_report_success(gate, tenant):
    memory_id, item_id = tenant.memory_id, tenant.item_id
    break_index(gate)
    staff = f"/sign-in?token={tenant.bearer('operator').issued.token}"
    post_form(tenant, staff, "/queue", "/queue", verdict="release", item=item_id, **REASON)
    post_form(tenant, staff, "/queue", f"/memories/{memory_id}/promote", **REASON)
    own = f"/me/sign-in?token={tenant.bearer('subject').issued.token}"
    post_form(tenant, own, "/me", f"/me/memories/{memory_id}/contest", note="It is wrong.")
    decision = ok(tenant.bearer("writer").post("/v1/candidates", candidate("Likes night trains")))
    assert decision["outcome"] == "admitted"
    with pytest.raises(Unavailable):
        gate.recall()


def test_the_commands_and_the_embedded_client_report_success(gate, tenant, tmp_path, caplog):
    memory_id, item_id = tenant.memory_id, tenant.item_id
    break_index(gate)
    data = ("--data", gate.settings.data, "--json")
    signed = ("--tenant", TENANT, "--actor", "dpo", "--reason", "checked", *data)
    file = write_lines(tmp_path / "in.jsonl", [candidate("Likes night trains")])
    assert json.loads(run("admit", file, *data).stdout)["outcome"] == "admitted"
    assert json.loads(run("review", "release", item_id, *signed).stdout)["outcome"] == "admitted"
    assert json.loads(run("promote", memory_id, *signed).stdout)["text"] == TEXT
    assert "The change is stored" in caplog.text and "memvet reindex" in caplog.text
    (viewing,) = list_entries(gate.deployment, TENANT, event="viewed").items
    assert (viewing.actor, viewing.details["record_ids"]) == ("dpo", [memory_id])
    with memvet.open(gate.settings.data, tenant_id=TENANT, purpose=PURPOSE) as client:
        said = {"subject_id": SUBJECT, "source": {"type": "user", "ref": "message:0"}}
        assert client.remember("Likes tea", **said).outcome == "admitted"


def test_a_viewing_that_cannot_be_logged_commits_no_change(gate, tenant, monkeypatch):
    def down(*_):
        raise Unavailable("The ledger cannot be reached.")

    memory_id, operator = tenant.memory_id, tenant.bearer("operator")
    monkeypatch.setattr(Principal, "audit_viewing", down)
    assert operator.post(f"memories/{memory_id}/promote", REASON).status_code == 503
    assert gate.memories()[0].tier == "stated"
    assert operator.post("revocations", REASON | {"kind": "source", "name": "ticket:1"}).status_code == 503
    assert gate.memories()[0].memory_id == memory_id
