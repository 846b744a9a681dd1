"""Lasting and signed receipts, and the check of an erasure."""

import base64
import json
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.formats.signed_receipts import check_receipt
from memvet.records import MemoryRecord, RemovalRecord
from memvet.schemas.proof import SigningRequest
from memvet.schemas.review import AboutSubject
from memvet.services.custody import keys
from memvet.services.projection.index import drain_index
from memvet.services.removal.signed import get_receipt_key, sign_receipt
from memvet.services.removal.verify import verify_erasure
from tests.harness import REVIEWER, SUBJECT, TENANT, codes
from tests.services.custody.story import exported, load
from tests.services.removal.holding import DPO, WHY, backed_up, lift, place
from tests.use_cases import erase_memory, erase_subject, get_removal, list_entries, revoke


def erase(gate, **options):
    return erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER, **options)


def read(gate, removal):
    return get_removal(gate.deployment, TENANT, removal.removal_id)


def key(gate):
    return get_receipt_key(gate.deployment, DPO, TENANT).pem


def sign(gate, removal, **request):
    return sign_receipt(gate.deployment, DPO, TENANT, removal.removal_id, SigningRequest(**request)).signed


def verify(gate, subject_id=SUBJECT):
    return verify_erasure(gate.deployment, DPO, TENANT, AboutSubject(subject_id=subject_id))


def test_a_receipt_is_whole_when_read_again_and_in_another_deployment(any_gate, make_gate):
    any_gate.remember()
    any_gate.recall()
    made = erase(any_gate, block=True)
    again = read(any_gate, made)
    shared = {*type(made).model_fields} & {*type(again).model_fields}
    assert again.model_dump(include=shared) == made.model_dump(include=shared)
    assert again.counts == {"memories": 1, "candidates": 1, "recalls": 1, "actions": 0}
    assert (again.reason, again.key_destroyed_at) == (REVIEWER.reason, made.at)
    load(elsewhere := make_gate("elsewhere"), exported(any_gate))
    assert read(elsewhere, made) == again


def test_a_revocations_receipt_lasts_and_a_memorys_reason_goes_with_its_subject(gate):
    gate.remember(ref="m:1")
    revoked = revoke(gate.deployment, TENANT, "source", "m:1", REVIEWER)
    erased = erase_memory(gate.deployment, TENANT, gate.remember("Likes soup"), REVIEWER)
    assert read(gate, erased).reason == REVIEWER.reason
    erase(gate)
    assert (read(gate, erased).reason, read(gate, revoked).reason) == (None, REVIEWER.reason)
    assert read(gate, revoked).counts["people"] == 1


def test_a_removal_without_particulars_claims_only_what_is_on_record(gate):
    gate.remember()
    made = erase(gate)
    with gate.deployment.write() as tx:
        del tx.get(RemovalRecord, made.removal_id).entry["particulars"]
    said = check_receipt(sign(gate, made), key(gate))
    assert (said["counts"], said["reason"], said["key_destroyed"]) == ({"memories": 1}, REVIEWER.reason, None)


def test_a_public_key_alone_checks_a_receipt_and_no_changed_one(gate, make_gate):
    gate.remember()
    made = erase(gate)
    signed, pem = sign(gate, made, subject_id=SUBJECT), key(gate)
    header, payload, signature = signed.split(".")
    load_pem_public_key(pem.encode()).verify(
        base64.urlsafe_b64decode(f"{signature}=="), f"{header}.{payload}".encode()
    )
    said = check_receipt(f" {signed[:70]}\r\n{signed[70:]}\r\n", pem)
    assert (said["subject_id"], said["complete"]) == (SUBJECT, True)
    assert check_receipt(made.signed, pem)["subject_id"] is None and not gate.files_holding(SUBJECT)
    changed = base64.urlsafe_b64encode(json.dumps(said | {"actor": "x"}).encode()).decode().rstrip("=")
    for text, public in [
        (f"{header}.{changed}.{signature}", pem),
        (signed, key(make_gate("other"))),
        ("é", pem),
    ]:
        with pytest.raises(Refused):
            check_receipt(text, public)
    with pytest.raises(InvalidInput, match="PEM"):
        check_receipt(signed, signed)
    with pytest.raises(InvalidInput, match="not the erasure of this person"):
        sign(gate, made, subject_id="user-5")


def test_the_receipt_and_its_key_outlive_a_rotation_and_a_restore(gate, real_model):
    gate.remember()
    restore = backed_up(gate)
    gate.remember("Likes soup")
    made = erase(gate)
    before, pem = read(gate, made).model_dump(exclude={"completed_at"}), key(gate)
    keys.rotate_master_key(gate.deployment, "operator")
    restore()
    assert read(gate, made).model_dump(exclude={"completed_at"}) == before
    assert check_receipt(sign(gate, made), pem)["counts"]["memories"] == 2 and verify(gate).erased


def test_a_backup_that_has_no_signing_key_gets_the_present_one(gate, real_model):
    with gate.deployment.write() as tx:
        tx.connection.exec_driver_sql("DELETE FROM meta WHERE name = 'receipt_key'")
    restore = backed_up(gate)
    gate.reopen()
    pem = key(gate)
    restore()
    assert key(gate) == pem


def test_under_a_hold_a_receipt_promises_nothing_until_the_lift(any_gate):
    gate = any_gate
    gate.remember()
    hold = place(gate, "legal", "subject", SUBJECT)
    made = erase(gate)
    said = check_receipt(made.signed, key(gate))
    assert not any(
        said[name] for name in ("complete", "key_destroyed", "key_forgotten_by", "backups_forget_by")
    )
    assert said["kept"][0]["reason"] == WHY and verify(gate).finding == "held"
    gate.advance(days=100)
    lift(gate, hold)
    after = read(gate, made)
    assert after.complete and after.key_destroyed and not after.kept and after.was_kept == made.kept
    assert min(after.key_forgotten_by, after.backups_forget_by) > made.at + timedelta(days=134)
    assert verify(gate).erased


def test_the_check_follows_a_person_from_never_erased_to_returned(any_gate):
    gate = any_gate
    gate.remember()
    gate.remember("Likes soup", subject_id="user-5")
    assert (verify(gate, "nobody").finding, verify(gate, "nobody").left) == ("never_erased", {})
    assert verify(gate).left == {"memories": 1, "candidates": 1, "keys": 1, "index_points": 1}
    made = erase(gate)
    gate.recall()
    found = verify(gate)
    assert (found.erased, found.erased_at, found.removal_id) == (True, made.at, made.removal_id)
    gate.remember("Is back")
    assert (verify(gate).finding, verify(gate).left) == ("returned", {})
    assert SUBJECT not in str(list_entries(gate.deployment, TENANT, event="erasure_verified").items)


def test_the_check_finds_what_is_left_and_repairs_nothing(gate, monkeypatch):
    memory_id = gate.remember()
    index = gate.deployment.index_handle.index()

    def fail(*_):
        raise Unavailable("The index is down.")

    with monkeypatch.context() as patch:
        patch.setattr(type(index), "apply", fail)
        assert not erase(gate).complete
        patch.setattr(type(index), "probe", fail)
        assert (verify(gate).finding, verify(gate).index_checked) == ("index_unreachable", False)
    assert [verify(gate).left for _ in range(2)] == [{"index_points": 1}] * 2
    drain_index(gate.deployment)
    assert verify(gate).erased
    with gate.deployment.write() as tx:
        tx.get(MemoryRecord, memory_id).content = tx.vault.seal(TENANT, None, {"text": "x"})
    assert (verify(gate).finding, verify(gate).left) == ("left", {"memories": 1})


def test_a_later_removal_does_not_bring_an_erased_person_back(gate):
    gate.remember()
    erase(gate)
    revoked = revoke(gate.deployment, TENANT, "purpose", "travel", REVIEWER, subject_id=SUBJECT)
    assert verify(gate).erased and read(gate, revoked).reason is None
    assert codes(gate.admit("Is back")) == ["revoked.purpose"]
