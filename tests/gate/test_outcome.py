import pytest

from memvet.gate.outcome import strictest, tuned
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import objection

REMARK, HOLD, REFUSAL = "provenance.echo", "gate.procedural", "budget.run"


@pytest.mark.parametrize(
    ("raised", "outcomes", "listed", "outcome"),
    [
        ([], {}, [], "admitted"),
        ([REMARK], {}, [REMARK], "admitted"),
        ([REMARK, HOLD], {}, [HOLD, REMARK], "quarantined"),
        ([HOLD, REMARK, REFUSAL], {}, [REFUSAL, HOLD, REMARK], "rejected"),
        ([HOLD, REMARK, HOLD], {}, [HOLD, REMARK], "quarantined"),
        ([HOLD], {HOLD: "admitted"}, [HOLD], "admitted"),
        (["gate.pin", HOLD], {HOLD: "rejected"}, [HOLD, "gate.pin"], "rejected"),
        ([HOLD, "gate.pin"], {HOLD: "admitted"}, ["gate.pin", HOLD], "quarantined"),
        ([REMARK], {HOLD: "rejected"}, [REMARK], "admitted"),
    ],
)
def test_each_reason_is_listed_once_and_the_strictest_wins(raised, outcomes, listed, outcome):
    reasons = tuned(map(objection, raised), Rules(outcomes=outcomes))
    assert [reason.code for reason in reasons] == listed
    assert strictest(reasons) == strictest(reasons[::-1]) == outcome


def test_one_code_is_listed_for_each_field_that_it_names():
    raised = [objection("gate.not_listed", field=name) for name in ("purpose", "kind")]
    assert tuned(raised, Rules()) == raised
