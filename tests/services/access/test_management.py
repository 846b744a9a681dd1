"""Managing tokens, writers and the policy gives nobody more than they have."""

import pytest

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.schemas.activation import ActivationRequest
from memvet.schemas.review import Reasoned
from memvet.schemas.token import TokenRequest
from memvet.schemas.writer import Registration
from memvet.services.access import management, policies, tokens
from memvet.services.runtime.principal import operator
from tests.harness import TENANT

WHY = Reasoned(reason="Ticket 81")


def issue(gate, by, name="bot", role="reader", tenants=(TENANT,), **more):
    return management.add_token(
        gate.deployment, by, TokenRequest(name=name, role=role, tenants=tenants, **more)
    )


def register(gate, by, name="booking", tenants=(TENANT,), **more):
    fleet = Registration(writers=[{"name": name, "tenants": tenants, **more}])
    return management.add_writers(gate.deployment, by, fleet)


@pytest.fixture
def admin(gate):
    """An operator of one tenant, for ten days."""
    return tokens.identify(gate.deployment, issue(gate, operator(), "admin", "operator", days=10).token)


@pytest.mark.parametrize("tenants", [["*"], ["southwind"], [TENANT, "southwind"]])
def test_nothing_is_made_for_another_tenant(gate, admin, tenants):
    for make in (issue, register):
        with pytest.raises(Denied, match="tenant"):
            make(gate, admin, tenants=tenants)


def test_a_writer_of_global_memories_reaches_every_tenant(gate, admin):
    with pytest.raises(Denied, match="tenant"):
        register(gate, admin, scopes=["global"])


def test_what_reaches_another_tenant_is_neither_shown_nor_changed(gate, admin):
    both = (TENANT, "southwind")
    register(gate, operator(), tenants=both)
    theirs = issue(gate, operator(), "ben", "reviewer", both)
    assert management.list_writers(gate.deployment, admin) == []
    assert [token.name for token in management.list_tokens(gate.deployment, admin)] == ["admin"]
    with pytest.raises(Denied):
        register(gate, admin)
    with pytest.raises(NotFound):
        management.end_writer(gate.deployment, admin, "booking", WHY)
    with pytest.raises(NotFound):
        tokens.revoke_token(gate.deployment, admin, theirs.token_id)
    for name, role in ("ben", "reviewer"), ("booking", "writer"):
        with pytest.raises(InvalidInput, match="beyond your tenants"):
            issue(gate, admin, name, role)
    assert management.list_writers(gate.deployment, operator())[0].tenants == both


def test_a_persons_token_does_not_outlast_its_issuer_but_an_agents_may(gate, admin):
    with pytest.raises(Denied, match="outlast"):
        issue(gate, admin, "spare", "operator", days=11)
    spare, agent = issue(gate, admin, "spare", "operator"), issue(gate, admin)
    gate.advance(days=10)
    assert tokens.identify(gate.deployment, agent.token).name == "bot"
    with pytest.raises(Denied, match="expired"):
        tokens.identify(gate.deployment, spare.token)


def test_only_an_operator_is_told_a_tokens_subject(gate, admin):
    issue(gate, admin, subject_id="user-4")
    auditor = admin.model_copy(update={"role": "auditor"})
    seen = [management.list_tokens(gate.deployment, viewer)[-1].subject_id for viewer in (admin, auditor)]
    assert seen == ["user-4", None]


def test_the_policy_needs_every_tenant_and_a_token_names_no_file_of_the_server(gate, admin, tmp_path):
    def activate(by, policy, **more):
        return policies.activate_policy(
            gate.deployment, by, ActivationRequest(policy=policy, reason="Why", **more)
        )

    with pytest.raises(Denied, match="tenant"):
        activate(admin, {})
    wide = admin.model_copy(update={"tenants": ("*",)})
    for detection in ({"weights": tmp_path / "weights.npz"}, {"spacy_pipeline": str(tmp_path)}):
        with pytest.raises(Denied, match="name files"):
            activate(wide, {"detection": detection})
    first = activate(wide, {"secrets": "mask"}).version
    activate(wide, {}, replaces=first)
    with pytest.raises(Refused, match="meanwhile"):
        activate(wide, {"identifiers": "mask"}, replaces=first)
