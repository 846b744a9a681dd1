from memvet.records import MemoryRecord, Submission


def test_a_list_that_is_changed_in_place_is_saved(any_gate):
    decision = any_gate.admit()
    with any_gate.deployment.write() as tx:
        tx.get(MemoryRecord, decision.memory_id).purposes.append("support")
        effects = tx.get(Submission, decision.decision_id).effects
        effects.append({"memory_ids": []})
        tx.flush()
        effects[-1]["memory_ids"].append("nested")
    with any_gate.deployment.read() as tx:
        assert tx.get(MemoryRecord, decision.memory_id).purposes == ["travel", "support"]
        assert tx.get(Submission, decision.decision_id).effects[-1] == {"memory_ids": ["nested"]}
    assert any_gate.recalled(purpose="support") == {"Prefers aisle seats"}
