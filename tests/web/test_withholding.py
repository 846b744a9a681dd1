"""What the policy keeps for a role reaches the subject neither by their export nor by their link."""

import json
from io import BytesIO

import pytest

from memvet.schemas.recall import ActionRequest
from memvet.schemas.writer import Writer
from memvet.services.custody.importing.run import import_export
from memvet.services.review.grants import answer_writer
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, codes, json_lines
from tests.services.custody.story import run
from tests.use_cases import export_lines, list_entries, record_action, revoke
from tests.web.scene import NEWCOMER, TEXT, Site, ok, refusal
from tests.web.test_subject_links import FLAG, erase, person, shown

FRAUD, KEPT = "fraud_review", {"roles": ["analyst"]}
POLICY = {
    "purposes": {PURPOSE: {}, FRAUD: KEPT},
    "purpose_labels": {FRAUD: {"en": "Review of fraud"}},
    "kinds": {"semantic": {}, "episodic": KEPT},
    "category_overrides": {"fraud_note": {"lifetimes": {"claim_days": 5}}},
    "tenants": {TENANT: {"categories": {"fraud_note": KEPT}}},
}
WATCHER = Writer(name="fraud-desk", tenants=("*",), ask_subject=True)
TRAINS, MIXED = "Likes night trains", "Pays from two countries"
GIVEAWAYS = ("fraud", "analyst", "refund", "countries", "episodic", "chargeback", "freeze")


@pytest.fixture
def tenant(gate):
    gate.activate(POLICY)
    return Site(gate).tenant(TENANT)


def act_on(gate, name, **reader):
    request = ActionRequest(tenant_id=TENANT, receipt_id=gate.recall(**reader).receipt_id, name=name)
    record_action(gate.deployment, request)


@pytest.fixture
def story(gate, tenant):
    """Two memories that the subject may see, and every kind of record that they may not."""
    gate.remember(TEXT)
    gate.remember(TRAINS, key="trains", purposes=[PURPOSE, FRAUD])
    gate.remember("Likes tea", subject_id="someone-else")
    revoke(gate.deployment, TENANT, "purpose", FRAUD, REVIEWER, subject_id="someone-else")
    gate.remember("Asked for a refund by train", key="trains", purposes=[FRAUD])
    answer_writer(gate.deployment, TENANT, SUBJECT, WATCHER.name, REVIEWER, allowed=True)
    gate.remember(FLAG, "agent", purposes=[FRAUD], writer=WATCHER)
    gate.remember(MIXED, "agent", purposes=[PURPOSE, FRAUD])
    gate.remember("Had a refund in May", "agent", kind="episodic")
    gate.remember("Had a chargeback in June", "agent", category="fraud_note")
    gate.admit("Has a refund, and the password is Tr4vel!2026x", category="fraud_note")
    gate.remember("Is on a watch list", "document", ref="fraud-list:7", purposes=[FRAUD])
    act_on(gate, "freeze", purpose=FRAUD, role="analyst")
    act_on(gate, "freeze")
    revoke(gate.deployment, TENANT, "source", "fraud-list:7", REVIEWER)


def given_away(text):
    return [word for word in GIVEAWAYS if word in text]


@pytest.mark.parametrize("later_policy", [POLICY, {}])
def test_the_export_gives_nothing_away_agrees_with_the_link_and_imports(
    gate, tenant, story, make_gate, later_policy
):
    gate.activate(later_policy)
    text = "".join(
        json.dumps(line) + "\n" for line in export_lines(gate.deployment, TENANT, SUBJECT, actor="dpo")
    )
    assert given_away(text) == []
    elsewhere = make_gate("elsewhere")
    import_export(elsewhere.deployment, BytesIO(text.encode()), "the export", actor="dpo")
    assert elsewhere.recalled() == {TEXT, TRAINS}
    assert shown(person(tenant)) == shown(person(tenant, purposes=["*"])) == {TEXT, TRAINS}
    assert import_export(gate.deployment, BytesIO(text.encode()), "the export", actor="dpo").updated == {}


def test_the_command_says_and_records_what_it_left_out_and_can_give_all(gate, story):
    command = ("export", "--tenant", TENANT, "--subject", SUBJECT, "--data", gate.settings.data)
    by_default, whole = run(*command), run(*command, "--all")
    assert given_away(by_default.stdout) == [] and given_away(whole.stdout) == list(GIVEAWAYS)
    assert "6 memories, 7 decisions, 1 receipt" in by_default.stderr and "Left out" not in whole.stderr
    of_all, of_some = (
        entry.details for entry in list_entries(gate.deployment, TENANT, event="exported").items
    )
    assert of_some["left_out"] == {"memory": 6, "decision": 7, "receipt": 1}
    assert of_all["all"] and "left_out" not in of_all
    assert json_lines(whole.stdout)[-1]["counts"]["memory"] == 8


def test_the_api_tells_the_operator_and_not_the_subject(tenant, story):
    operator, asked = tenant.bearer("operator"), {"subject_id": SUBJECT}
    answer = operator.post("subjects/export", asked)
    assert (given_away(ok(answer)), answer.headers["memvet-left-out"]) == ([], "14")
    assert FLAG in ok(operator.post("subjects/export", asked | {"all": True}))
    own = tenant.bearer("subject").post("/v1/me/export")
    assert given_away(ok(own)) == [] and "memvet-left-out" not in own.headers


def test_no_link_shows_or_acts_on_a_category_that_is_kept(gate, tenant):
    note = gate.remember(FLAG, "agent", category="fraud_note")
    gate.admit(MIXED, category="fraud_note", writer=WATCHER)
    link = person(tenant, purposes=["*"])
    assert shown(link) == set() and writers(link) == {}
    refusal(erase(link, note), 404)
    refusal(link.post(f"/v1/me/memories/{note}/confirm"), 404)


def test_a_link_reaches_a_purpose_that_is_kept_only_if_it_names_it(gate, tenant):
    gate.activate({})
    made_before = person(tenant)
    gate.activate(POLICY)
    mixed = gate.remember(MIXED, "agent", purposes=[PURPOSE, FRAUD])
    for link in made_before, person(tenant):
        assert shown(link) == set()
        refusal(link.post(f"/v1/me/memories/{mixed}/contest", {"note": "Not so"}), 404)
    assert shown(person(tenant, purposes=[FRAUD])) == {MIXED}


def writers(link):
    return {item["writer"]: item["allowed"] for item in ok(link.get("/v1/me/writers"))["items"]}


def answer(link, writer, allowed):
    return link.post("/v1/me/writers", {"writer": writer.name, "allowed": allowed})


def test_a_link_neither_names_nor_switches_off_the_writer_of_another_purpose(gate, tenant):
    gate.admit(FLAG, purposes=[FRAUD], writer=WATCHER)
    link = person(tenant)
    unknown = refusal(answer(link, NEWCOMER, False), 404)
    assert refusal(answer(link, WATCHER, False), 404) == unknown
    ok(answer(person(tenant, purposes=[PURPOSE, FRAUD]), WATCHER, True))
    assert writers(link) == {}
    assert refusal(answer(link, WATCHER, False), 404) == unknown
    gate.remember(MIXED, purposes=[FRAUD], writer=WATCHER)


@pytest.mark.parametrize("allowed", [True, False])
def test_an_answer_holds_for_the_links_purposes_alone(gate, tenant, allowed):
    def outcome(text, *purposes):
        return gate.admit(text, purposes=list(purposes), writer=NEWCOMER).outcome

    outcome(TEXT, PURPOSE), outcome(FLAG, FRAUD), outcome(MIXED, PURPOSE, FRAUD)
    ok(answer(person(tenant), NEWCOMER, allowed))
    assert writers(person(tenant)) == {NEWCOMER.name: allowed}
    assert {item.text for item in gate.queue()} == {FLAG, MIXED}
    assert outcome(TRAINS, PURPOSE) == ("admitted" if allowed else "rejected")
    assert outcome("Books late", FRAUD) == outcome("Books early", PURPOSE, FRAUD) == "quarantined"
    ok(answer(person(tenant, purposes=["*"]), NEWCOMER, not allowed))
    assert outcome("Likes tea", PURPOSE) == ("rejected" if allowed else "admitted")


def test_a_limited_refusal_leaves_other_purposes_allowed_and_survives_an_import(gate, tenant, make_gate):
    answer_writer(gate.deployment, TENANT, SUBJECT, NEWCOMER.name, REVIEWER, allowed=True)
    gate.remember(TEXT, writer=NEWCOMER)
    ok(answer(person(tenant), NEWCOMER, False))
    elsewhere = make_gate("elsewhere")
    import_export(
        elsewhere.deployment, BytesIO(tenant.bearer("operator").post("export").content), "it", actor="dpo"
    )
    for deployment in (gate, elsewhere):
        assert "auth.subject_refused" in codes(deployment.admit(TRAINS, writer=NEWCOMER))
        deployment.remember(FLAG, purposes=[FRAUD], writer=NEWCOMER)
