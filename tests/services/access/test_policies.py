import pytest

from memvet.errors import InvalidInput
from memvet.formats.yaml_files import read_yaml
from memvet.schemas.policy import Policy
from memvet.services.access import policies
from memvet.services.bootstrap import open_deployment
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, ROOT


def policy_of(tmp_path, text):
    (tmp_path / "policy.yaml").write_text(text)
    return read_yaml(tmp_path / "policy.yaml", Policy)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("lifetime: {stated_days: 3}", "lifetime"),
        ("lifetimes: {stated_days: -1}", "lifetimes.stated_days"),
        ("outcomes: {secret.credential: admitted}", "secret.credential cannot be set"),
        ("limits: {candidate_bytes: 100000}", "limits.candidate_bytes"),
        ("secrets: mask\nsecrets: reject", "secrets"),
        ("tenants: [unclosed", "line 1"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, named):
    with pytest.raises(InvalidInput, match=named):
        policy_of(tmp_path, text)


def test_the_version_follows_the_meaning_and_not_the_layout(tmp_path):
    assert policy_of(tmp_path, "{}  # Nothing yet.\n").version == Policy().version
    assert policy_of(tmp_path, "lifetimes:\n  stated_days: 180\n").version == Policy().version
    assert policy_of(tmp_path, "lifetimes: {stated_days: 179}").version != Policy().version


def test_an_activation_reaches_a_running_process_and_can_be_undone(any_gate):
    default = any_gate.deployment.policy().version
    with open_deployment(any_gate.settings, follow_active_policy=True) as worker:
        masking = any_gate.activate({"secrets": "mask"})
        assert worker.policy().version == masking != default
        policies.activate(
            any_gate.deployment, policies.find_policy(any_gate.deployment, default[:8]), REVIEWER
        )
        assert worker.policy().version == default
    history = [version.model_dump() for version in policies.history(any_gate.deployment, operator())]
    assert [(one["version"], one["active"]) for one in history] == [(default, True), (masking, False)]
    assert history[1]["activations"][0]["reason"] == REVIEWER.reason


def test_the_register_lists_each_purpose_with_its_terms():
    register = policies.processing_register(read_yaml(ROOT / "examples/policy.yaml", Policy), "northstar")
    terms = [(one["name"], one["lawful_basis"], one["retention_days"]) for one in register]
    assert len(terms) == 3 and ("support", "contract", 90) in terms
