"""The index through crashes, rebuilds, moves, a missing model and a full disk."""

import json
import shutil
import signal
import struct
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from sqlalchemy import delete, select

from memvet.classifiers import embedding
from memvet.classifiers.model_files import find_model
from memvet.errors import IndexBusy, InvalidInput, Refused, Unavailable
from memvet.formats.records import parse_record
from memvet.ledger import tables
from memvet.records import MemoryRecord
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL
from memvet.services.admission.admit import admit_records
from memvet.services.bootstrap import server_store
from memvet.services.projection import reindex as reindexing
from memvet.services.projection.index import drain_index
from memvet.services.projection.reindex import reindex
from memvet.services.removal import receipts
from memvet.services.runtime.deployment import deferred_projection
from memvet.sinks.rotation import Rotation
from memvet.tools.doctor.index import check_index, check_model, check_old_indexes
from tests.harness import REVIEWER, ROOT, SUBJECT, TENANT, candidate, memvet, write_lines, written_bytes
from tests.infrastructure.forking import warm_python
from tests.use_cases import erase_memory, erase_subject, get_removal, revoke

pytestmark = pytest.mark.usefixtures("real_model")

AISLE, HOTELS, TRAINS = "Prefers aisle seats", "Likes quiet hotels", "Travels by night train"


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    """The small model with its words swapped round: vectors of the same size that mean something else."""
    folder = tmp_path_factory.mktemp("model")
    files = find_model(SMALL_MODEL)
    shutil.copy(files.weights, folder / "model.onnx")
    tokenizer = files.settings("tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    words = [word for word, number in vocabulary.items() if number > 1000]
    vocabulary.update(zip(words, [vocabulary[word] for word in reversed(words)], strict=True))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)


@pytest.fixture(params=["sqlite", "postgres", "postgres and server"])
def process(request, make_gate):
    """Each call opens the same deployment again, as another process would."""
    settings = {}
    if "server" in request.param:
        settings["qdrant"] = request.getfixturevalue("qdrant_url")
    if "postgres" in request.param:
        settings["ledger"] = request.getfixturevalue("postgres").new_database()
    yield lambda **more: make_gate(**settings | more)
    if "qdrant" in settings:
        store = make_gate(**settings).deployment.index_handle.store
        for name in store.others([]):
            store.drop(name)


@deferred_projection()
def admit_undrained(gate, *candidates):
    records = [parse_record(json.dumps(fields).encode(), "item") for fields in candidates]
    return [decision.memory_id for batch in admit_records(gate.deployment, records) for decision in batch]


def erase(gate, subject=SUBJECT):
    return erase_subject(gate.deployment, TENANT, subject, REVIEWER)


def on_disk(gate, vectors):
    """How many of these vectors stand in the index's files."""
    left = {struct.pack("<8f", *vector[:8]) for vector in vectors}
    for path in gate.settings.index_folder.rglob("*"):
        if path.is_file() and path.stat().st_blocks:
            data = written_bytes(path)
            left -= {needle for needle in left if needle in data}
    return len(vectors) - len(left)


def indexes(gate):
    return gate.deployment.index_handle.store.others([])


def complaints(gate):
    checks = [*check_index(gate.deployment), *check_old_indexes(gate.deployment)]
    return [check.name for check in checks if check.status != "ok"]


def assert_made_by(model, gate, texts):
    embedder = embedding.OnnxEmbedder(model)
    assert gate.indexed() == set(texts)
    with gate.deployment.read() as tx:
        for point in gate.deployment.index_handle.index().meanings(list(texts)):
            memory = tx.get(MemoryRecord, point.id.memory_id)
            rotation = Rotation(tx.vault.word_key(TENANT, memory.subject), memory.owner, embedder.size)
            assert embedder.embed([texts[memory.id]])[0] @ rotation.undo(point.meaning) > 0.95


def killed(name, tmp_path, *arguments):
    """Gives the vectors that the command was writing."""
    vectors = tmp_path / "vectors.json"
    command = [*warm_python(), "-m", "tests.services.projection.dying_command", name, vectors, *arguments]
    result = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert result.returncode == -getattr(signal, name), result.stderr
    return json.loads(vectors.read_text())


def while_building(monkeypatch, act):
    """Run `act` once, when the new index has its first memories and is not yet live."""
    fill, acts = reindexing._fill, [act]

    def fill_then_act(deployment, new, embedder, **options):
        rows = fill(deployment, new, embedder, **options)
        if rows and acts:
            acts.pop()(new.index)
        return rows

    monkeypatch.setattr(reindexing, "_fill", fill_then_act)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_an_erasure_after_a_killed_write_leaves_no_vector(gate, tmp_path, name):
    gate.remember(HOTELS, subject_id="another")
    gate.close()
    rows = [candidate(f"Stayed in room {number} last spring", kind="episodic") for number in range(40)]
    vectors = killed(
        name, tmp_path, "admit", write_lines(tmp_path / "in.jsonl", rows), "--data", gate.settings.data
    )
    assert on_disk(gate, vectors) == 40
    gate.reopen()
    assert erase(gate).complete
    assert on_disk(gate, vectors) == 0
    assert gate.recalled("hotels", subject_id="another") == {HOTELS}


def test_an_index_that_nothing_vouches_for_is_deleted_and_filled_again(gate):
    """As an earlier release left it: the shard in the folder itself, and only the model's name in the ledger."""
    gate.remember(HOTELS, subject_id="another")
    vector = gate.deployment.index_handle.index().meanings([gate.remember(AISLE)])[0].meaning
    with gate.deployment.write() as tx:
        tx.connection.execute(delete(tables.meta).where(tables.meta.c.name == "model_digest"))
        tx.set_meta("model", SMALL_MODEL)
    gate.close()
    folder = gate.settings.index_folder
    for path in (folder / "shard/files").iterdir():
        path.rename(folder / path.name)
    shutil.rmtree(folder / "shard")
    gate.reopen()
    assert erase(gate).complete and not on_disk(gate, [vector])
    assert gate.recalled("hotels", subject_id="another") == {HOTELS}
    assert (
        gate.deployment.index_handle.state().model
        == f"{SMALL_MODEL}@751bff37182d3f1213fa05d7196b954e230abad9"
    )


def test_open_processes_and_waiting_vectors_follow_a_change_of_model(process, other_model):
    holder = process(model=DEFAULT_MODEL)
    texts = {holder.remember(AISLE): AISLE}
    texts[admit_undrained(holder, candidate(HOTELS))[0]] = HOTELS
    assert reindex(process(model=other_model).deployment, "operator") == 2
    texts[holder.remember(TRAINS)] = TRAINS
    assert_made_by(other_model, holder, texts)
    assert holder.recall("night train").memories[0].text == TRAINS
    assert len(indexes(holder)) == 1 and not complaints(holder)
    with pytest.raises(InvalidInput, match="another model"):
        process(model=DEFAULT_MODEL).deployment.index_handle.embedder()


def test_a_waiting_vector_spares_the_embedding(gate, monkeypatch):
    memory_ids = admit_undrained(gate, candidate(AISLE), candidate(None, value={"seat": "aisle"}))
    monkeypatch.setattr(gate.deployment.index_handle.embedder(), "embed", None)
    assert gate.indexed() == set(memory_ids)


def test_writes_and_erasures_during_a_build_reach_both_indexes(process, other_model, monkeypatch):
    monkeypatch.setattr(receipts, "_PATIENCE_SECONDS", 0)
    holder, builder = process(), process()
    texts, doomed = {holder.remember(HOTELS): HOTELS}, holder.remember(AISLE)
    seen = {}

    def meanwhile(new):
        seen["vectors"] = [
            index.meanings([doomed])[0].meaning for index in (new, holder.deployment.index_handle.index())
        ]
        texts[holder.remember(TRAINS)] = TRAINS
        seen["receipt"] = erase_memory(holder.deployment, TENANT, doomed, REVIEWER)
        assert holder.recalled() == {HOTELS, TRAINS}
        with pytest.raises(Refused, match="Another `memvet reindex`"):
            reindex(holder.deployment, "operator")

    while_building(monkeypatch, meanwhile)
    reindex(builder.deployment, "operator", model=other_model)
    assert not seen["receipt"].complete  # The new index still had it.
    assert_made_by(other_model, holder, texts)
    assert get_removal(holder.deployment, TENANT, seen["receipt"].removal_id).complete
    assert on_disk(holder, seen["vectors"]) == 0


def test_recall_answers_throughout_rebuilds_in_the_holding_process(process, other_model):
    gate = process()
    gate.admit_all([candidate(AISLE), candidate(HOTELS)])
    answers, stopping = [], threading.Event()

    def keep_recalling():
        while not stopping.is_set():
            try:
                answers.append(gate.recalled())
            except Exception as error:
                answers.append(error)

    thread = threading.Thread(target=keep_recalling)
    thread.start()
    try:
        for model in (other_model, DEFAULT_MODEL):
            reindex(gate.deployment, "operator", model=model, wait=30)
    finally:
        stopping.set()
        thread.join()
    assert answers and [answer for answer in answers if answer != {AISLE, HOTELS}] == []
    assert len(indexes(gate)) == 1


def test_a_search_that_a_switch_interrupts_starts_again(process, other_model):
    gate = process()
    memory_id, models = gate.remember(), []

    def read(opened, embedder):
        models.append(embedder.name)
        if len(models) == 1:
            reindex(gate.deployment, "operator", model=other_model)
        return list(opened.index.ids())

    assert gate.deployment.index_handle.search(read) == [memory_id]
    assert models[1:] == [other_model]


def test_a_killed_build_loses_nothing_and_keeps_no_erased_vector(gate, tmp_path, other_model):
    gate.admit_all([candidate(AISLE), candidate(HOTELS, subject_id="another")])
    vectors = killed("SIGKILL", tmp_path, "reindex", "--model", other_model, "--data", gate.settings.data)
    assert on_disk(gate, vectors) == 2
    assert erase(gate).complete
    assert on_disk(gate, vectors) == 0
    assert gate.recalled(subject_id="another") == {HOTELS} and not complaints(gate)


def test_a_failed_build_leaves_the_old_index_alone(process, monkeypatch):
    gate = process()
    gate.remember()
    before = indexes(gate)
    while_building(monkeypatch, lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        reindex(gate.deployment, "operator")
    assert indexes(gate) == before and gate.recalled() == {AISLE} and erase(gate).complete


def test_a_move_deletes_the_old_index_in_either_direction(make_gate, qdrant_url):
    embedded = make_gate()
    embedded.remember()
    served = make_gate(qdrant=qdrant_url)
    reindex(served.deployment, "operator")
    with pytest.raises(IndexBusy, match="Name it with --qdrant"):
        embedded.recall()
    drain_index(served.deployment)
    assert indexes(embedded) == [] and served.recalled() == {AISLE}

    with pytest.raises(InvalidInput, match="--from-qdrant"):
        reindex(embedded.deployment, "operator")
    embedded.close()
    memvet("reindex", "--data", embedded.settings.data, "--from-qdrant", qdrant_url)
    assert indexes(served) == [] and make_gate().recalled() == {AISLE}


def test_a_build_that_died_on_a_server_holds_back_complete_until_it_is_deleted(
    make_gate, qdrant_url, monkeypatch
):
    monkeypatch.setattr(receipts, "_PATIENCE_SECONDS", 0)
    gate, mover = make_gate(), make_gate(qdrant=qdrant_url)
    gate.remember()
    while_building(monkeypatch, lambda _: 1 / 0)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(reindexing, "_drop_old", lambda *_: None)
        reindex(mover.deployment, "operator")
    receipt = erase(gate)
    assert not receipt.complete and complaints(gate) == ["old index"]
    with closing(server_store(qdrant_url, None, gate.deployment.keyring.identity)) as store:
        reindex(gate.deployment, "operator", old_stores=[store])
        assert store.others([]) == []
    assert get_removal(gate.deployment, TENANT, receipt.removal_id).complete


def test_an_index_whose_creation_failed_is_still_filled(process, monkeypatch):
    gate = process()
    gate.remember()
    gate.deployment.index_handle.release()
    store = gate.deployment.index_handle.store
    store.drop(*indexes(gate))
    create = store.create

    def create_then_fail(*given):
        create(*given).close()
        raise Unavailable("Cut short.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(store, "create", create_then_fail)
        gate.deployment.index_handle.index()
    assert len(gate.indexed()) == 1


def test_the_doctor_notices_changed_files_and_another_models_vectors(make_gate, other_model, tmp_path):
    folder = shutil.copytree(other_model, tmp_path / "model")
    gate = make_gate(model=str(folder))
    gate.remember()
    assert not complaints(gate)
    point = gate.deployment.index_handle.index()._pages().__next__()[0]
    foreign = embedding.OnnxEmbedder(DEFAULT_MODEL).embed([AISLE])[0].tolist()
    gate.deployment.index_handle.index().apply([point._replace(meaning=foreign)], [])
    assert complaints(gate) == ["index"]

    assert (
        make_gate(model=other_model).deployment.index_handle.embedder().name == other_model
    )  # The same files, elsewhere.
    with (folder / "tokenizer.json").open("a") as stream:
        stream.write("\n")
    embedding.OnnxEmbedder.cache_clear()
    with pytest.raises(InvalidInput, match="files have changed"):
        list(check_model(make_gate().deployment))


@pytest.mark.parametrize("has_index", [True, False], ids=["an index", "no index yet"])
def test_removals_need_no_model_though_writes_wait_ahead_of_them(process, has_index):
    gate = process()
    rows = [
        candidate(AISLE),
        *(candidate(HOTELS, ref=ref, subject_id="another") for ref in ("first", "second")),
    ]
    if has_index:
        gate.admit_all(rows)
    else:
        admit_undrained(gate, *rows)
    rows = [candidate(TRAINS, subject_id="another"), candidate("Likes museums", subject_id="another")]
    _, museums = admit_undrained(gate, *rows)
    with gate.deployment.read() as tx:
        sealed = tx.connection.scalar(
            select(tables.outbox.c.vector).where(tables.outbox.c.record_id == museums)
        )
    gate.close()

    def no_model(_):
        raise Unavailable("No model.")

    gate = process()
    load, gate.deployment.index_handle.load_embedder = gate.deployment.index_handle.load_embedder, no_model
    assert erase_memory(gate.deployment, TENANT, museums, REVIEWER).complete
    with gate.deployment.read() as tx:
        assert sealed and sealed not in set(tx.connection.scalars(select(tables.outbox.c.vector)))
    assert erase(gate).complete
    assert revoke(gate.deployment, TENANT, "source", "first", REVIEWER).complete
    if has_index:
        assert len(list(gate.deployment.index_handle.index().ids())) <= 1
    gate.deployment.index_handle.load_embedder = load
    assert len(gate.indexed()) == 2 and gate.recalled(subject_id="another") == {HOTELS, TRAINS}


def test_writes_stop_before_the_disk_is_full_and_an_erasure_still_completes(gate, monkeypatch):
    gate.remember()
    with monkeypatch.context() as patch:
        usage = shutil.disk_usage(gate.settings.data)
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=8 << 20))
        admit_undrained(gate, candidate(HOTELS, subject_id="another"))
        with pytest.raises(Unavailable, match="is full"):
            drain_index(gate.deployment)
        assert erase(gate).complete
    assert gate.recalled(subject_id="another") == {HOTELS}


def test_on_a_full_disk_admit_says_so_and_loses_nothing(tmp_path):
    """The index's folder is a small file system, mounted where only this test's processes see it."""
    data = tmp_path / "data"
    (data / "index").mkdir(parents=True)
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=40m none "$0" && exec "$@"',
        str(data / "index"),
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, and the right to mount a tmpfs")
    rows = [candidate(f"Stayed in room {number} last spring", kind="episodic") for number in range(20)]
    admit = [
        sys.executable,
        "-m",
        "memvet",
        "admit",
        str(write_lines(tmp_path / "in.jsonl", rows)),
        "--data",
        str(data),
    ]
    result = subprocess.run([*mount, *admit], capture_output=True, text=True, timeout=300)
    assert result.returncode >= 0 and "is full" in result.stderr and "Traceback" not in result.stderr
    assert json.loads(memvet("reindex", "--data", data, "--json").stdout) == {"memories": 20}
