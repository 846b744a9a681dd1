import json

from memvet.schemas.settings import SMALL_MODEL, SMALL_RERANKER
from tests.harness import PURPOSE, SUBJECT, TENANT, memvet


def test_recall_filters_reranks_lists_and_keeps_a_budget(make_gate):
    gate = make_gate(model=SMALL_MODEL)
    gate.remember("Flew to Oslo", kind="episodic", observed_at="2026-03-01T18:00:00Z")
    gate.remember("Prefers aisle seats")
    gate.close()
    recall = [
        "recall",
        "--data",
        gate.settings.data,
        "--tenant",
        TENANT,
        "--subject",
        SUBJECT,
        "--purpose",
        PURPOSE,
    ]
    options = [
        "--until",
        "2026-03-01",
        "--kind",
        "episodic",
        "--rerank",
        "--reranker",
        SMALL_RERANKER,
        "--json",
    ]
    (memory,) = json.loads(memvet(*recall, "flights", *options).stdout)["memories"]
    assert memory["text"] == "Flew to Oslo"
    gate.remember("Likes soup", tags=["food", "oslo"], observed_at="2020-01-01T00:00:00Z")
    tagged = json.loads(memvet(*recall, "--tag", "oslo", "--tag", "food", "--json").stdout)["memories"]
    assert [memory["text"] for memory in tagged] == ["Likes soup"]
    block = memvet(*recall, "--prompt", "--budget", 250).stdout.rstrip()
    assert len(block) <= 250 and "aisle" in block and "Oslo" not in block
    assert "kind" in memvet(*recall, "--kind", "nostalgic", status=2).stderr


def test_an_empty_recall_says_where_it_looked(make_gate):
    gate = make_gate(model=SMALL_MODEL)
    gate.remember()
    gate.close()
    recall = ["recall", "--data", gate.settings.data, "--tenant", TENANT]
    assert "without a --subject" in memvet(*recall, "--purpose", PURPOSE).stdout
    mistyped = memvet(*recall, "--subject", SUBJECT, "--purpose", "suport").stdout
    assert f"in {TENANT}, about {SUBJECT}, for the purpose suport." in mistyped
