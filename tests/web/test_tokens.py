import hashlib

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.errors import Denied, InvalidInput, NotFound
from memvet.schemas.token import CONSOLE
from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import identify, issue_token, list_tokens
from memvet.services.access.writers import register_writers, revoke_writer
from tests.harness import SUBJECT, TENANT, json_lines
from tests.use_cases import list_entries, revoke_token
from tests.web.scene import REASON, WRITER, Site, ok, refusal


def test_only_a_tokens_hash_is_stored(gate):
    token = Site(gate).tenant().bearer("subject", subject_id="amara-diallo").issued.token
    assert gate.files_holding(hashlib.sha256(token.encode()).hexdigest())
    assert not gate.files_holding(token.removeprefix("mvt_")) and not gate.files_holding("amara-diallo")


def test_a_token_ends_when_it_expires_or_is_revoked(any_gate):
    tenant = Site(any_gate).tenant()
    brief, revoked, lasting = (tenant.bearer("reviewer", expires_in=life) for life in (3600, None, None))
    assert ok(brief.get("queue")) == ok(revoked.get("queue"))
    revoke_token(any_gate.deployment, revoked.issued.token_id, actor="ana")
    any_gate.advance(hours=1)
    assert "expired" in refusal(brief.get("queue"), 401)
    assert "revoked" in refusal(revoked.get("queue"), 401)
    ok(lasting.get("queue"))
    assert [one.token_id for one in list_tokens(any_gate.deployment)] == [lasting.issued.token_id]
    entry = list_entries(any_gate.deployment, "", event="token_revoked").items[0]
    assert (entry.event, entry.actor) == ("token_revoked", "ana")


def test_a_writers_token_follows_its_writer(gate):
    tenant = Site(gate).tenant()
    writer, asked = tenant.bearer("writer"), tenant.reader(query="seat")

    def narrow(**bounds):
        register_writers(gate.deployment, [FleetWriter(**{"name": WRITER, "tenants": ["*"]} | bounds)], "ana")

    narrow(ceiling="claim")
    assert ok(writer.post("/v1/candidates", tenant.candidate()))["tier"] == "claim"
    narrow(purposes=["billing"])
    refusal(writer.post("/v1/recall", asked), 403)
    narrow(tenants=["other"])
    refusal(writer.post("/v1/recall", asked), 401)
    narrow()
    ok(writer.post("/v1/recall", asked))
    revoke_writer(gate.deployment, WRITER, "ana")
    assert "writer is revoked" in refusal(writer.post("/v1/recall", asked), 401)


def test_a_subjects_link_ends_with_their_erasure_though_they_return(any_gate):
    tenant = Site(any_gate).tenant()
    link = tenant.bearer("subject")
    ok(tenant.bearer("operator").post("subjects/erase", REASON | {"subject_id": SUBJECT}))
    assert tenant.memory_id
    refusal(link.get("/v1/me/memories"), 401)


def test_a_link_lasts_as_asked_and_begins_with_the_public_url(gate):
    site = Site(gate, public_url="https://memvet.example.org")
    link = ok(site.tenant().bearer("operator").post("subjects/links", {"subject_id": SUBJECT, "hours": 2}))
    assert link["url"] == f"https://memvet.example.org/me/sign-in?token={link['token']}"
    gate.advance(hours=1.9)
    assert identify(gate.deployment, link["token"]).subject_id == SUBJECT
    gate.advance(hours=0.2)
    with pytest.raises(Denied, match="expired"):
        identify(gate.deployment, link["token"])


def test_the_route_for_links_revokes_no_other_token(tenant):
    reviewer = tenant.bearer("reviewer")
    refusal(tenant.bearer("operator").send("DELETE", f"subjects/links/{reviewer.issued.token_id}"), 404)
    ok(reviewer.get("queue"))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"name": "Operator"}, "reserved"),
        ({"name": "subject"}, "reserved"),
        ({"name": CONSOLE}, "reserved"),
        ({"expires_in": 0}, "life"),
        ({"expires_in": float("nan")}, "life"),
        ({"subject_id": SUBJECT}, "can be bound"),
        ({"role": "subject"}, "names its subject"),
        ({"role": "subject", "subject_id": SUBJECT, "tenants": ["*"]}, "one tenant"),
        ({"role": "writer"}, "No writer"),
        ({"role": "writer", "name": "narrow", "tenants": ["other"]}, f"only for {TENANT}"),
        ({"role": "writer", "name": "narrow", "purposes": ["billing"]}, "only for travel"),
    ],
)
def test_a_token_that_makes_no_sense_is_not_issued(shared_site, given, words):
    register_writers(
        shared_site.deployment, [FleetWriter(name="narrow", tenants=[TENANT], purposes=["travel"])], "x"
    )
    with pytest.raises((InvalidInput, NotFound), match=words):
        issue_token(
            shared_site.deployment, **{"name": "ana", "role": "reviewer", "tenants": [TENANT]} | given
        )


def test_the_commands_issue_list_and_revoke(gate):
    def tokens(*arguments):
        result = CliRunner().invoke(app, ["tokens", *arguments, "--data", str(gate.settings.data)])
        assert result.exit_code == 0, result.output
        return result.stdout

    token = tokens(
        "add", "ana", "--role", "reviewer", "--tenant", "a", "--tenant", "b", "--days", "2"
    ).strip()
    identity = identify(gate.deployment, token)
    assert (identity.name, identity.role, identity.tenants) == ("ana", "reviewer", ("a", "b"))
    assert identity.token_id in tokens("list") and token not in tokens("list") + tokens("list", "--json")
    assert "revoked" in tokens("revoke", identity.token_id)
    assert tokens("list", "--json") == ""
    assert json_lines(tokens("list", "--all", "--json"))[0]["revoked_at"]


def test_a_recall_may_name_only_a_role_that_its_token_holds(gate):
    gate.activate({"special_roles": ["medic"]})
    tenant = Site(gate).tenant()
    gate.admit_all([tenant.candidate("I have diabetes", consent="explicit")])
    asked = tenant.reader(query="health", role="medic")
    assert "--recall-role" in refusal(tenant.bearer("reader").post("/v1/recall", asked), 403)
    assert len(ok(tenant.bearer("reader", recall_roles=["medic"]).post("/v1/recall", asked))["memories"]) == 1
