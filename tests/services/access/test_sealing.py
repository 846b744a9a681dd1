"""Sealed records and their trace, from the topic's bytes to the decision."""

import shutil

import pytest

from memvet.errors import Denied, InvalidInput
from memvet.formats.records import candidate_json
from memvet.formats.sealing import Opener, Sealer
from memvet.formats.signing import Signer
from memvet.formats.tracing import valid_traceparent
from memvet.schemas.writer import FleetWriter
from memvet.services.access.sealing import get_sealing_key, opener_of
from memvet.services.access.writers import Message, register_writers, verify_signatures
from memvet.services.admission.admit import admit
from memvet.services.admission.replay import replay_batch
from memvet.services.bootstrap import read_keyring
from memvet.services.custody.keys import retire_master_keys, rotate_master_key
from memvet.services.review.queue import get_decision
from memvet.services.runtime.metrics import REGISTRY
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import erase_subject

BOOKING, HELPDESK = Signer.from_seed(bytes(32)), Signer.from_seed(bytes(range(32)))
TRACE = f"00-{'ab' * 16}-{'cd' * 8}-01"


def register(gate, name="booking", signer=BOOKING, **more):
    writer = FleetWriter(name=name, tenants=(TENANT,), public_keys=(signer.public_key,), **more)
    return register_writers(gate.deployment, [writer], "operator")[0]


def sealer(gate, signer=BOOKING):
    return Sealer(get_sealing_key(gate.deployment, operator()), signer)


def message(gate, value, signer=BOOKING, **headers):
    return Message("offset 0", value, dict(signer.headers(value)) | headers, gate.deployment.now())


def decide(gate, *messages):
    return admit(gate.deployment, verify_signatures(gate.deployment, messages))


def test_a_record_shows_nothing_and_is_the_same_candidate_sealed_or_plain(any_gate):
    register(any_gate)
    fields = candidate()
    (key, value, headers), again = (sealer(any_gate).record(fields) for _ in range(2))
    shown = key + value + b"".join(header for _, header in headers)
    assert [word for word in (TENANT, SUBJECT, "aisle", "booking") if word.encode() in shown] == []
    assert again[0] == key and again[1] != value
    copies = [message(any_gate, copy) for copy in (value, again[1], candidate_json(fields))]
    assert len({(made.decision_id, made.outcome) for made in decide(any_gate, *copies)}) == 1
    assert [memory.text for memory in any_gate.memories()] == ["Prefers aisle seats"]


def test_a_key_follows_the_subject_and_needs_the_secret(gate, make_gate):
    def key(sealing, **fields):
        return sealing.record(candidate(**fields))[0]

    ours = key(sealer(gate), subject_id="zoé")
    assert key(sealer(gate, HELPDESK), subject_id=" zoe\u0301") == ours
    own, other = (
        Sealer(get_sealing_key(gate.deployment, operator(), name), BOOKING) for name in (TENANT, "other")
    )
    assert key(own, subject_id="zoé") == ours != key(other, subject_id="zoé")
    assert key(sealer(gate), subject_id="zoe") != ours != key(sealer(make_gate("other")), subject_id="zoé")


def test_a_record_that_does_not_open_is_rejected_and_the_rest_go_on(gate):
    register(gate), register(gate, "helpdesk", HELPDESK)
    _, value, _ = sealer(gate).record(candidate())
    _, foreign, _ = Sealer(Opener([bytes(32)], bytes(32)).sealing_key(), BOOKING).record(candidate())
    damaged = [value[:4], value[:20], value[:12] + bytes(32) + value[44:], value[:-1], foreign]
    *refused, copied, sound = decide(
        gate, *(message(gate, bad) for bad in damaged), message(gate, value, HELPDESK), message(gate, value)
    )
    assert [codes(made) for made in (*refused, copied)] == [["invalid.unopened"]] * 6
    assert "another deployment" in refused[-1].reasons[0].message
    assert sound.outcome == "admitted"


def test_a_record_waits_while_the_key_file_lacks_the_master_key(gate):
    register(gate)
    key_file = gate.settings.key_file
    stale = key_file.read_text()
    rotate_master_key(gate.deployment, "dpo")
    sent, sound = message(gate, sealer(gate).record(candidate())[1]), key_file.read_text()
    key_file.write_text(stale)
    with pytest.raises(InvalidInput, match="master key"):
        decide(gate, sent)
    key_file.write_text(sound)
    assert decide(gate, sent)[0].outcome == "admitted"


def test_a_sealing_writer_is_held_to_it_from_its_registration_on(gate):
    register(gate)
    backlog = message(gate, candidate_json(candidate("Likes tea")))
    assert register(gate, seals=True).seals_since == register(gate).seals_since is not None
    plain = message(gate, candidate_json(candidate("Likes soup")))
    sealed = message(gate, sealer(gate).record(candidate())[1])
    assert [codes(made) for made in decide(gate, backlog, plain, sealed)] == [
        ["provenance.ceiling"],
        ["auth.unsealed"],
        ["provenance.ceiling"],
    ]
    register(gate, seals=False)
    (change,) = replay_batch(gate.deployment, verify_signatures(gate.deployment, [plain]), REVIEWER)
    assert change.after == "admitted"


def test_a_retired_operator_key_is_good_only_for_what_kafka_had_before(gate):
    signer = Signer.from_seed(gate.deployment.keyring.masters.operator_seeds()[0])
    sealing = sealer(gate, signer)
    before = message(gate, sealing.record(candidate())[1], signer)
    rotate_master_key(gate.deployment, "dpo")
    retire_master_keys(gate.deployment, "dpo", strand_backups=True)
    after = message(gate, sealing.record(candidate("Likes tea"))[1], signer)
    assert [codes(made) for made in decide(gate, before, after)] == [[], ["auth.unknown_key"]]


def test_a_rotation_replaces_the_sealing_key_and_loses_no_record(any_gate, tmp_path):
    def behind():
        return REGISTRY.get_sample_value("memvet_earlier_key_records_total", {"writer": "booking"}) or 0

    register(any_gate)
    leaked = read_keyring(shutil.copyfile(any_gate.settings.key_file, tmp_path / "leaked.key"))
    sealers, counted = [sealer(any_gate)], behind()
    for _ in range(2):
        rotate_master_key(any_gate.deployment, "dpo")
        sealers.append(sealer(any_gate))
        retire_master_keys(any_gate.deployment, "dpo", strand_backups=True)
    texts = "Likes tea", "Owns a bicycle", "Lives by the sea"
    keys, values, _ = zip(*map(Sealer.record, sealers, map(candidate, texts)), strict=True)
    assert len(set(keys)) == 1  # The subject stays in its partition.
    read = [opener_of(leaked).open(value, BOOKING.public_key, "").fields for value in values]
    assert [fields and fields["text"] for fields in read] == [texts[0], None, None]
    decide(any_gate, *(message(any_gate, value) for value in values))
    assert {memory.text for memory in any_gate.memories()} == set(texts)
    assert behind() == counted + 2


def test_a_ledger_from_before_a_rotation_opens_what_was_sealed_since(gate, make_gate):
    rotate_master_key(gate.deployment, "dpo")
    value = sealer(gate).record(candidate())[1]
    older = make_gate("older", master_key=gate.settings.key_file)
    register(older)
    assert decide(older, message(older, value))[0].outcome == "admitted"


@pytest.mark.parametrize(
    "bearer", [{"role": "reader"}, {"tenants": (TENANT,)}, {"role": "writer", "subject_id": SUBJECT}]
)
def test_only_a_writer_for_everybody_gets_the_key_for_everybody(gate, bearer):
    with pytest.raises(Denied):
        get_sealing_key(gate.deployment, operator().model_copy(update=bearer))


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        (f" {TRACE}\t", TRACE),
        (f"01{TRACE[2:]}-user-4", TRACE),
        (f"01{TRACE[2:]}", TRACE),
        *(
            (bad, None)
            for bad in ("", TRACE.upper(), f"{TRACE}-more", f"{TRACE}\n", f"ff{TRACE[2:]}", TRACE[:-1])
        ),
        (f"01{TRACE[2:]}x", None),
        (TRACE.replace("ab", "00"), None),
        (TRACE.replace("cd", "00"), None),
    ],
)
def test_only_a_valid_traceparent_is_kept(header, kept):
    assert valid_traceparent(header) == kept


def test_a_decision_keeps_its_first_trace_until_an_erasure(any_gate):
    register(any_gate)
    value = candidate_json(candidate())
    traces = TRACE.encode(), TRACE.replace("ab", "12").encode()
    first, copy = decide(any_gate, *(message(any_gate, value, traceparent=trace) for trace in traces))
    (untraced,) = decide(
        any_gate, message(any_gate, candidate_json(candidate("Likes tea")), traceparent=b"\xff")
    )
    assert (first.traceparent, copy.traceparent) == (TRACE, TRACE)
    assert (untraced.outcome, untraced.traceparent) == ("admitted", None)
    erase_subject(any_gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert get_decision(any_gate.deployment, operator(), TENANT, first.decision_id).traceparent is None
