import pytest

from memvet.errors import NotFound, Refused
from memvet.services.review.withdrawal import withdraw
from memvet.services.runtime.principal import operator
from tests.harness import TENANT, codes

HEALTH = "I have type 2 diabetes"


def test_a_withdrawn_write_leaves_the_queue_and_stays_rejected_when_it_is_sent_again(gate):
    sent = {"candidate_id": "c-1", "ref": "message:1"}
    gate.admit(HEALTH, **sent)
    decision = withdraw(gate.deployment, operator(), TENANT, "c-1")
    assert (decision.outcome, codes(decision)) == ("rejected", ["special.withdrawn", "special.no_consent"])
    assert withdraw(gate.deployment, operator(), TENANT, "c-1") == decision
    assert gate.admit(HEALTH, **sent).outcome == "rejected" and gate.queue() == []


def test_only_one_s_own_write_that_waits_for_consent_is_withdrawn(gate):
    gate.admit(HEALTH, candidate_id="health")
    gate.admit("Check the fare rules first", source="agent", kind="procedural", candidate_id="procedure")
    gate.remember("Likes soup", candidate_id="soup")
    with pytest.raises(NotFound):
        withdraw(gate.deployment, operator("another"), TENANT, "health")
    with pytest.raises(Refused, match="consent"):
        withdraw(gate.deployment, operator(), TENANT, "procedure")
    assert withdraw(gate.deployment, operator(), TENANT, "soup").outcome == "admitted"
    assert len(gate.queue()) == 2 and len(gate.memories()) == 1
