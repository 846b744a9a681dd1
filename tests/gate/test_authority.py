from types import SimpleNamespace

import pytest

from memvet.errors import Denied, Refused
from memvet.gate.authority import promotion_refusal, why_no_authority
from memvet.schemas.token import Identity
from memvet.schemas.writer import Writer

CRM = Writer(name="crm", tenants=("acme",), ceiling="verified", source_types=("system",))


@pytest.mark.parametrize(
    ("tier", "has_value", "rivals", "why"),
    [
        ("verified", True, [], None),
        ("verified", True, ["claim", "stated"], None),
        ("verified", True, ["claim", "verified"], "contradict"),
        ("verified", False, [], "prose"),
        ("stated", False, [], "stated"),
        ("claim", False, [], "claim"),
        (None, False, [], "No active memory"),
    ],
)
def test_only_an_uncontradicted_verified_value_authorises(tier, has_value, rivals, why):
    answer = why_no_authority(tier and SimpleNamespace(tier=tier, can_authorize=has_value), rivals)
    assert why in answer if why else answer is None


@pytest.mark.parametrize(
    ("memory", "tenant", "writer", "attester", "refusal"),
    [
        ({}, "acme", None, None, None),
        ({"scope": "global"}, "*", None, None, None),
        ({"scope": "global"}, "acme", None, None, (Denied, "global_promotion")),
        ({"scope": "global"}, "acme", CRM, "crm", (Denied, "global_promotion")),
        ({}, "acme", CRM, "crm", None),
        ({}, "acme", CRM, None, (Denied, "denied")),
        ({}, "acme", CRM, "billing", (Denied, "denied")),
        ({}, "acme", CRM.model_copy(update={"ceiling": "stated"}), "crm", (Denied, "denied")),
        ({}, "acme", CRM.model_copy(update={"source_types": ("user",)}), "crm", (Denied, "denied")),
        ({"is_current": lambda now: False}, "acme", None, None, (Refused, "inactive")),
        ({"tier": "verified"}, "acme", None, None, (Refused, "verified")),
    ],
)
def test_a_person_or_an_attesting_system_promotes_a_current_memory(memory, tenant, writer, attester, refusal):
    record = SimpleNamespace(**{"scope": "user", "tier": "claim", "is_current": lambda now: True} | memory)
    role = "writer" if writer else "reviewer"
    promoter = Identity(token_id="t", name="crm", role=role, tenants=(tenant,), purposes=("*",))
    error = promotion_refusal(record, promoter, writer, attester, 0)
    assert (error and (type(error), error.code)) == refusal
