import pytest

from memvet.gate.bounds import out_of_bounds, unlisted
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import objection
from memvet.schemas.writer import OPERATOR, Writer, unsigned_writer
from tests.gate.facts import candidate

NEW = Writer(name="booking", tenants=("acme",))
TRAVEL_ONLY = Writer(name="booking", tenants=("*",), purposes=("travel",))
SHARED = {"scope": "tenant", "subject_id": None}


@pytest.mark.parametrize(
    ("writer", "fields", "refused"),
    [
        (NEW, {}, []),
        (NEW, {"scope": "run", "run_id": "r-1", "source": "web"}, []),
        (NEW, {"op": "delete", "target": "old"}, []),
        (NEW, {"tenant_id": "Acme"}, ["tenant_id"]),
        (NEW, {"source": "system"}, ["source.type"]),
        (NEW, SHARED, ["scope"]),
        (NEW, SHARED | {"tenant_id": "globex", "source": "system"}, ["tenant_id", "source.type", "scope"]),
        (TRAVEL_ONLY, {"tenant_id": "globex"}, []),
        (TRAVEL_ONLY, {"purposes": ["travel", "ads"]}, ["purpose"]),
        (TRAVEL_ONLY, {"purposes": ["*"]}, ["purpose"]),
        (OPERATOR, {"scope": "global", "subject_id": None, "source": "system"}, []),
        (unsigned_writer(("acme",)), {}, []),
        (unsigned_writer(("acme",)), {"op": "update", "key": "seat"}, ["op"]),
    ],
)
def test_a_writer_is_told_each_field_that_is_out_of_its_bounds(writer, fields, refused):
    expected = [objection("auth.out_of_bounds", field=name) for name in refused]
    assert out_of_bounds(candidate(**fields), writer) == expected


@pytest.mark.parametrize(
    ("policy", "fields", "refused"),
    [
        ({}, {"category": "diet"}, []),
        ({"purposes": {"travel": {}}}, {}, []),
        ({"purposes": {"travel": {}}}, {"purposes": ["travel", "ads"]}, ["purpose"]),
        ({"purposes": {}}, {}, ["purpose"]),
        ({"kinds": {"semantic": {}}}, {}, []),
        ({"kinds": {"semantic": {}}}, {"kind": "episodic"}, ["kind"]),
        ({"categories": {"diet": {}}}, {}, []),
        ({"categories": {"diet": {}}}, {"category": "diet"}, []),
        ({"categories": {"diet": {}}}, {"category": "income"}, ["category"]),
    ],
)
def test_a_list_in_the_policy_refuses_the_rest(policy, fields, refused):
    expected = [objection("gate.not_listed", field=name) for name in refused]
    assert unlisted(candidate(**fields), Rules(**policy)) == expected
