import io
import json
from contextlib import closing

import pytest

from memvet.errors import Refused
from memvet.schemas.recall import AuthorityRequest
from memvet.services.custody.importing.run import import_export
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, Gate
from tests.use_cases import erase_memory, export_lines, may_authorize, promote, revoke

EVIDENCE = {"text": None, "source": "system", "ref": "crm:1", "key": "status", "value": "gold"}
CLAIM = {"text": None, "source": "web", "value": {"status": "gold"}}
IN_A_RUN = {"scope": "run", "run_id": "r-1"}


def attest(gate, claim=None, evidence=None):
    claim_id, evidence_id = (
        gate.remember(**CLAIM | (claim or {})),
        gate.remember(**EVIDENCE | (evidence or {})),
    )
    promote(gate.deployment, TENANT, claim_id, REVIEWER, attested_by=evidence_id)
    return claim_id, evidence_id


def authorises(gate, memory_id):
    reader = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE, "run_id": "r-1"}
    return may_authorize(gate.deployment, AuthorityRequest(memory_id=memory_id, **reader)).allowed


@pytest.mark.parametrize("claim", [{}, {"key": "Status", "value": "gold", **IN_A_RUN}])
def test_a_system_attests_a_claim_that_names_its_key_and_value(any_gate, claim):
    claim_id, _ = attest(any_gate, claim, {"purposes": [PURPOSE, "sales"]})
    assert authorises(any_gate, claim_id)


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ({"value": "gold"}, {}),
        ({"value": "gold", **IN_A_RUN}, {"key": None}),
        ({"value": "gold", "key": "card"}, {}),
        ({"value": {"status": "gold", "upgrade": True}}, {}),
        ({"value": {"status": 1}}, {"value": True}),
        ({}, {"value": "silver"}),
        ({}, {"subject_id": "user-9"}),
        ({}, {"source": "tool"}),
        ({}, {"purposes": ["sales"]}),
        ({"purposes": [PURPOSE, "sales"]}, {}),
        ({}, {"jurisdiction": "SN"}),
        ({}, IN_A_RUN),
        ({}, {"restrictions": ["not for marketing"]}),
        ({}, {"category": "loyalty"}),
        ({"text": "Was promised a free upgrade on every flight"}, {}),
    ],
)
def test_unrelated_or_narrower_evidence_attests_nothing(gate, claim, evidence):
    with pytest.raises(Refused, match="attesting"):
        attest(gate, claim, evidence)


def test_a_system_attests_its_own_words_under_its_own_restrictions(gate):
    same = {"text": "Holds gold status", "restrictions": ["not for marketing"]}
    assert authorises(gate, attest(gate, same, same)[0])


def test_a_claim_is_not_attested_by_its_own_derivative(gate):
    claim = gate.remember(**CLAIM)
    evidence = gate.remember(**EVIDENCE, derived_from=[claim])
    promote(gate.deployment, TENANT, evidence, REVIEWER)
    with pytest.raises(Refused, match="derives from"):
        promote(gate.deployment, TENANT, claim, REVIEWER, attested_by=evidence)


@pytest.mark.parametrize(
    "end",
    [
        lambda gate, _: gate.remember(**EVIDENCE | {"value": "silver"}),
        lambda gate, evidence: gate.remember(None, "system", op="delete", target=evidence),
        lambda gate, _: revoke(gate.deployment, TENANT, "source", "crm:1", REVIEWER),
        lambda gate, evidence: erase_memory(gate.deployment, TENANT, evidence, REVIEWER),
        lambda gate, _: gate.advance(days=66),
    ],
    ids=["corrected", "deleted", "revoked", "erased", "expired"],
)
def test_an_attested_memory_does_not_outlive_its_evidence(gate, end):
    evidence = gate.remember(**EVIDENCE)
    gate.advance(days=300)
    claim = gate.remember(**CLAIM)
    assert promote(gate.deployment, TENANT, claim, REVIEWER, attested_by=evidence).derived_from == [evidence]
    assert authorises(gate, claim)
    end(gate, evidence)
    assert not authorises(gate, claim)


def test_a_promotion_lapses_when_its_evidence_falls_to_a_lower_tier_even_after_an_import(gate, tmp_path):
    claim, evidence = attest(gate)
    assert gate.remember(**EVIDENCE | {"source": "user", "ref": "chat:1"}) == evidence
    lines = "".join(json.dumps(line) + "\n" for line in export_lines(gate.deployment, TENANT, actor="dpo"))
    with closing(Gate(tmp_path / "elsewhere")) as copy:
        import_export(copy.deployment, io.BytesIO(lines.encode()), "export", actor="dpo")
        for one in (gate, copy):
            assert authorises(one, claim)
            assert revoke(one.deployment, TENANT, "source", "crm:1", REVIEWER).weakened == [evidence]
            assert not authorises(one, claim)
