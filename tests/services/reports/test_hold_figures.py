"""The report's figures on pauses, freezes, legal holds and undos."""

import pytest

from memvet.services.admission import context
from memvet.services.lifecycle import derivation
from tests.harness import REVIEWER, SUBJECT, TENANT
from tests.services.removal.holding import BOT, lift, place, roll_back_bot, undo
from tests.use_cases import build_report, erase_subject


def figures(gate):
    return {
        figure.name: (figure.value, figure.sample) for figure in build_report(gate.deployment, TENANT).figures
    }


@pytest.mark.parametrize("breaches", [0, 1])
def test_it_counts_what_gets_past_a_pause_or_a_freeze(any_gate, monkeypatch, breaches):
    gate = any_gate
    if breaches:
        monkeypatch.setattr(context, "is_paused", lambda *_, **__: False)
        monkeypatch.setattr(derivation, "hidden_writes", lambda *_: set())
    gate.remember(writer=BOT)
    pause, _ = (
        place(gate, "pause", "writer", "bot", every_tenant=True),
        place(gate, "freeze", "subject", SUBJECT),
    )
    gate.advance(hours=1)
    gate.admit(subject_id="user-5", writer=BOT)
    gate.recall("Prefers aisle seats")
    gate.advance(hours=1)
    lift(gate, pause)
    found = figures(gate)
    assert found["admitted_while_paused"] == found["recalled_while_frozen"] == (breaches, 1)
    assert found["time_paused"][0] >= 7200


def test_it_counts_held_removals_and_undone_rollbacks(gate):
    gate.remember(writer=BOT)
    undo(gate, roll_back_bot(gate))
    hold = place(gate, "legal", "subject", SUBJECT)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    lift(gate, hold)
    assert [figures(gate)[name] for name in ("removals_held", "rollbacks_undone")] == [(0.5, 2), (1, 1)]
