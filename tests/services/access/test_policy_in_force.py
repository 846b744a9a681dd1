"""The policy that decides is the one that is named, also under a batch, a rescan or an import."""

import io
import json

import pytest

from memvet.errors import Refused
from memvet.schemas.listing import Selection
from memvet.services.admission import pipeline
from memvet.services.admission.rescan import rescan
from memvet.services.custody.importing.run import import_export
from tests.harness import REVIEWER, TENANT, candidate, codes
from tests.use_cases import (
    export_lines,
    list_rejections,
)

BARS_ORCHIDS = {"detection": {"terms": [{"kind": "secret", "label": "codename", "terms": ["blue orchid"]}]}}
CLINIC = {"special_roles": ["clinician"]}


def excerpts(gate):
    return [
        case.text for case in list_rejections(gate.deployment, Selection(tenant_id=TENANT)).items if case.text
    ]


def exported(gate):
    lines = export_lines(gate.deployment, TENANT, actor="dpo")
    return io.BytesIO("".join(json.dumps(line) + "\n" for line in lines).encode())


def test_a_rescan_drops_an_excerpt_that_holds_a_newly_found_secret(gate):
    for text in ("Works on blue orchid", "Works on red tulip"):
        gate.admit(text, expires_at="2020-01-01T00:00:00Z")
    assert len(excerpts(gate)) == 2
    gate.activate(BARS_ORCHIDS)
    (change,) = [change for _, changes in rescan(gate.deployment, TENANT, REVIEWER) for change in changes]
    assert "secret.credential" in codes(change)
    assert excerpts(gate) == ["Works on red tulip"]


def test_a_batch_is_screened_again_when_a_policy_is_activated_under_it(any_gate, monkeypatch):
    screen, versions = pipeline.screen_instructions, []

    def screen_then_activate(*arguments):
        screened = screen(*arguments)
        if not versions:
            versions.append(any_gate.activate(BARS_ORCHIDS))
        return screened

    monkeypatch.setattr(pipeline, "screen_instructions", screen_then_activate)
    decision = any_gate.admit("Works on blue orchid")
    assert (decision.outcome, decision.policy_version) == ("rejected", versions[0])


def test_the_policy_file_last_used_holds_when_none_is_named(make_gate):
    clinic = make_gate(policy=CLINIC)
    version = clinic.admit("I have diabetes", consent="explicit").policy_version
    clinic.close()
    make_gate(policy={}).admit_all([candidate()], dry_run=True)
    unnamed = make_gate()
    assert unnamed.recalled() == set() and unnamed.recalled(role="clinician") == {"I have diabetes"}
    assert unnamed.admit().policy_version == version


def test_an_import_does_not_open_what_its_policy_kept_for_a_role(make_gate):
    clinic = make_gate(policy=CLINIC)
    clinic.remember("I have diabetes", consent="explicit")
    fresh, busy, decided = make_gate("fresh"), make_gate("busy"), make_gate("decided")
    busy.remember("I have asthma", tenant_id="other", consent="explicit")
    for gate in (fresh, busy):
        import_export(gate.deployment, exported(clinic), "export", actor="dpo")
        assert gate.recalled() == set() and gate.recalled(role="clinician") == {"I have diabetes"}
    assert busy.recalled(tenant_id="other") == {"I have asthma"}
    decided.activate({"secrets": "mask"})
    with pytest.raises(Refused, match="--policy"):
        import_export(decided.deployment, exported(clinic), "export", actor="dpo")


def test_another_tenants_policy_file_opens_nothing(make_gate):
    clinic = make_gate(policy=CLINIC)
    clinic.remember("I have diabetes", consent="explicit")
    clinic.close()
    shop = make_gate(policy={"identifiers": "mask"})
    shop.remember(tenant_id="shop")
    shop.close()
    unnamed = make_gate()
    assert unnamed.recalled() == set() and unnamed.recalled(role="clinician") == {"I have diabetes"}


def test_a_rescan_drops_a_newly_found_secret_from_a_rejections_labels(gate):
    gate.admit(key="blue orchid", expires_at="2020-01-01T00:00:00Z")
    assert b"blue orchid" in exported(gate).getvalue()
    gate.activate(BARS_ORCHIDS)
    list(rescan(gate.deployment, TENANT, REVIEWER))
    lines = map(json.loads, exported(gate))
    assert not any("blue orchid" in json.dumps(line) for line in lines if line["type"] == "decision")
