"""Check a deployment's settings and stores, and say how to mend what is wrong."""

import random
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy import exc, make_url

from memvet.classifiers.chunking import embed_passages, passages_of
from memvet.classifiers.words import searchable_text
from memvet.errors import IndexBusy, MemvetError
from memvet.formats.yaml_files import read_yaml
from memvet.gate.visibility import partition_of
from memvet.ledger import key_purge, outbox
from memvet.ledger.database import Ledger
from memvet.ledger.key_file import KeyFile
from memvet.ledger.master_keys import MASTER
from memvet.ledger.queries import audit_log, custody
from memvet.ledger.queries.records import unconfirmed_removals
from memvet.records import MemoryRecord
from memvet.schemas.custody import Checkup, Diagnosis
from memvet.schemas.policy import Policy
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL, Broker, Settings
from memvet.schemas.vocabulary import DAY, HOUR, NO_TENANT
from memvet.services.bootstrap import wire
from memvet.services.custody.backup import STAGING
from memvet.services.projection.points import rotation_of
from memvet.services.removal.journal import apply_journal
from memvet.services.runtime.deployment import Deployment
from memvet.sinks.index import Index
from memvet.tools.doctor_servers import TopicCheck, check_kafka_security, check_qdrant, check_topics

_DEEP_OUTBOX = 1000
_SAMPLE = 200
_SAME = 0.9  # Cosine. A quantised model's vector varies a little with the texts embedded beside it.
_RESTORE = "Put back the key file, ledger and journal that belong together, or run `memvet restore`."


def examine(settings: Settings, broker: Broker | None, differences_of: TopicCheck) -> Checkup:
    """Makes no key file or journal. Like any command, it applies the removals that the ledger lacks."""
    checks = [
        *_tried("policy", "Correct the file, or name another with --policy.", _policy_file, settings),
        *_tried("ledger", "Check --data or --ledger, and that the database runs.", _ledger, settings),
        *_tried(
            "key file",
            "Put it back, or name it with --master-key. If it names Vault, check that.",
            _key_file,
            settings,
        ),
        *_journal_file(settings),
    ]
    retention = None
    others = [check for check in checks if check.name != "key file"]
    if _all_pass(others) and settings.key_file.exists():
        try:
            with wire(settings, follow_active_policy=True) as deployment:
                retention = deployment.policy().retention
                checks += _examine_stores(deployment)
        except (MemvetError, OSError) as error:
            checks.append(Diagnosis.fail("stores", str(error), _RESTORE))
    else:
        checks.append(
            Diagnosis.warn("the rest", "Not checked.", "Mend the failures above, and run this again.")
        )
    checks += [*_data_folder(settings), *check_qdrant(settings)]
    if broker:
        checks += check_kafka_security(broker)
        remedy = "Check --kafka and the other --kafka-… options."
        checks += _tried("topics", remedy, check_topics, broker, retention, differences_of)
    return Checkup(healthy=_all_pass(checks), checks=checks)


def _examine_stores(deployment: Deployment) -> Iterator[Diagnosis]:
    yield from _tried("master key", "Use the key file of the last rotation.", _master_keys, deployment)
    yield from _tried(
        "journal", "Put the latest journal back, or name it with --journal.", _journal, deployment
    )
    yield from _policy(deployment)
    remedy = "Install what the policy's `detection` names, or change that."
    yield from _tried("detectors", remedy, _detectors, deployment)
    remedy = "Let it download once, or name the folder of the index's model with --model."
    yield from (model := _tried("model", remedy, _model, deployment))
    if _all_pass(model):
        yield from _tried("index", "Check --qdrant and its key, or run `memvet reindex`.", _index, deployment)
    yield from _tried("old index", "Check --qdrant and its key.", _old_indexes, deployment)
    yield from _tried("outbox", "Check the ledger.", _outbox, deployment)
    if deployment.settings.ledger:
        yield from _tried("destroyed keys", "Check the ledger.", _destroyed_keys, deployment)


def _policy_file(settings: Settings) -> Iterator[Diagnosis]:
    if settings.policy:
        yield Diagnosis.ok(
            "policy file", f"{settings.policy} is valid, as {read_yaml(settings.policy, Policy).version}."
        )


def _ledger(settings: Settings) -> Iterator[Diagnosis]:
    if not settings.ledger and not settings.ledger_file.exists():
        yield Diagnosis.fail(
            "ledger", f"{settings.data} holds no ledger.", "Name the right folder with --data."
        )
        return
    with closing(Ledger(settings.ledger or settings.ledger_file)) as ledger, ledger.reading() as connection:
        if damage := custody.damage(connection):
            yield Diagnosis.fail(
                "ledger", f"SQLite reports: {damage}", "Run `memvet restore` with the last backup."
            )
        else:
            where = ledger.file or "PostgreSQL"
            yield Diagnosis.ok(
                "ledger", f"{where} answers. Decisions: {custody.decided_count(connection):,}."
            )


def _key_file(settings: Settings) -> Iterator[Diagnosis]:
    path = settings.key_file
    transit, mode = KeyFile(path).transit, stat.S_IMODE(path.stat().st_mode)
    if transit and not mode & 0o022:
        yield Diagnosis.ok(
            "key file", f"{path} opens only with Vault at {transit.key.address}, which answers."
        )
    elif mode & 0o077:
        # A group is how an orchestrator shares a mounted secret with the one account that needs it.
        verdict = Diagnosis.fail if mode & 0o027 else Diagnosis.warn
        yield verdict("key file", f"{path} has mode {mode:04o}.", "Set it to 0600, and `memvet keys rotate`.")
    elif _is_within(path, settings.data):
        yield Diagnosis.warn(
            "key file",
            f"{path} is in the data folder, so a copy of that folder opens.",
            "Move it out, and name it with --master-key.",
        )
    else:
        yield Diagnosis.ok("key file", f"{path} is private, and outside the data folder.")


def _journal_file(settings: Settings) -> Iterator[Diagnosis]:
    """Opening the stores would begin an empty one."""
    if not (settings.journal_url or settings.journal_file.exists()):
        yield Diagnosis.fail(
            "journal",
            f"{settings.journal_file} is missing.",
            "Put it back, or name it with --journal. If it is gone, run `memvet migrate`.",
        )


def _journal(deployment: Deployment) -> Iterator[Diagnosis]:
    apply_journal(deployment)
    settings, place = deployment.settings, deployment.journal.store.place
    with deployment.read() as tx:
        mended = audit_log.latest(tx, NO_TENANT, event="journal_mended", since=tx.now - DAY, limit=1)
    if mended:
        yield Diagnosis.warn(
            "journal",
            f"{place} is whole, but a journal had to be written from the ledger within the last day.",
            "Unless you moved it, see that every process has the same --journal, on storage that lasts.",
        )
    elif (
        settings.journal_url and settings.ledger and _server(settings.journal_url) == _server(settings.ledger)
    ):
        yield Diagnosis.warn(
            "journal",
            f"{place} is on the ledger's server, so a restore of that whole server would take both back.",
            "Name an empty database on another server with --journal.",
        )
    elif not settings.journal_url and _is_within(settings.journal_file, settings.data):
        yield Diagnosis.warn(
            "journal",
            f"{place} is in the data folder, so it would be lost or rolled back with that folder.",
            "Move it to another disk or a database, and name that with --journal.",
        )
    else:
        yield Diagnosis.ok("journal", f"{place} holds every removal.")


def _server(location: str) -> tuple[str | None, int]:
    url = make_url(location)
    return url.host, url.port or 5432


def _master_keys(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        in_use = custody.keys_by_master(tx.connection)
        for master_id in (tx.meta.get(MASTER), *in_use):
            deployment.keyring.masters.require(master_id)
    current, *earlier = deployment.keyring.masters.ids()
    if behind := sum(in_use.get(master_id, 0) for master_id in earlier):
        detail = f"A rotation is unfinished: an earlier master key still wraps {behind:,} of the data keys."
        yield Diagnosis.warn("master key", detail, "Run `memvet keys rotate` again.")
    elif earlier:
        remedy = "Once no backup needs them, run `memvet keys retire`."
        yield Diagnosis.warn("master key", "Earlier master keys are not retired.", remedy)
    else:
        yield Diagnosis.ok("master key", f"{current} wraps every data key.")


def _policy(deployment: Deployment) -> Iterator[Diagnosis]:
    version = deployment.policy().version
    if deployment.overrides_policy_file():
        detail = (
            f"Workers and servers use the activated policy {version}, and not {deployment.settings.policy}."
        )
        yield Diagnosis.warn(
            "policy", detail, "Run `memvet policy activate` on the file, or leave --policy out."
        )
    else:
        yield Diagnosis.ok("policy", f"{version} is in force.")


def _detectors(deployment: Deployment) -> Iterator[Diagnosis]:
    policy = deployment.policy()
    detectors = deployment.detectors(policy)
    (findings,) = detectors.scan(["Card 4111 1111 1111 1111."])
    if not findings:
        yield Diagnosis.fail(
            "detectors", "They missed a test card number.", "Reinstall memvet's dependencies."
        )
    else:
        yield Diagnosis.ok("detectors", " ".join(detectors.names))
    if policy.detection.spacy_pipeline == "auto":
        yield Diagnosis.warn(
            "spaCy",
            "`spacy_pipeline: auto` names no pipeline, so names and places are not marked as personal.",
            "Name an installed one, such as en_core_web_sm, or remove the setting.",
        )


def _model(deployment: Deployment) -> Iterator[Diagnosis]:
    embedder = deployment.index_handle.embedder()
    detail = f"{embedder.name} gives {embedder.size} dimensions."
    if embedder.name.partition("@")[0] == SMALL_MODEL and not deployment.settings.model:
        yield Diagnosis.warn(
            "model",
            f"{detail} It reads only English, and this store keeps it until it is reindexed.",
            f"Run `memvet reindex --model {DEFAULT_MODEL}`, or name this one with --model to stay on it.",
        )
    else:
        yield Diagnosis.ok("model", detail)


def _index(deployment: Deployment) -> Iterator[Diagnosis]:
    try:
        index = deployment.index_handle.index()
    except IndexBusy as error:
        yield Diagnosis.warn(
            "index", f"Not compared with the ledger. {error}", "Run this where the index is free."
        )
        return
    indexed = set(index.ids())
    with deployment.read() as tx:
        differing = custody.unexplained(tx.connection, indexed, indexed ^ custody.active_ids(tx.connection))
    if differing:  # Workers may have written between the two readings, so look again.
        indexed = set(index.ids())
        with deployment.read() as tx:
            differing = custody.unexplained(tx.connection, indexed, differing)
    if differing:
        detail = f"It lacks {len(differing - indexed):,} of the memories, and has {len(differing & indexed):,} too many."
        yield Diagnosis.fail("index", detail, "Run `memvet reindex`.")
    elif foreign := _foreign_vectors(deployment, index, indexed):
        detail = f"Of a sample of its vectors, {foreign} are not what the model makes of their memories."
        yield Diagnosis.fail("index", detail, "Run `memvet reindex`.")
    elif not deployment.index_handle.state().is_rotated:
        remedy = "A worker or server replaces it by itself, and so does `memvet sweep`."
        yield Diagnosis.warn("index", "Its vectors are from an earlier release, and not yet rotated.", remedy)
    else:
        yield Diagnosis.ok("index", f"It agrees with the ledger. Memories: {len(indexed):,}.")


def _foreign_vectors(deployment: Deployment, index: Index, indexed: set[str]) -> int:
    with deployment.read() as tx:
        settled = list(indexed - outbox.waiting_for_index(tx.connection))
        sample = tx.load(MemoryRecord, random.sample(settled, min(len(settled), _SAMPLE)))
        contents = {name: tx.vault.unseal(memory.content) for name, memory in sample.items()}
        keys = {
            name: tx.vault.word_key(partition_of(memory), memory.subject) for name, memory in sample.items()
        }
    texts = {name: searchable_text(said["text"], said["value"]) for name, said in contents.items() if said}
    stored: dict[str, list[list[float]]] = {}
    state = deployment.index_handle.state()
    for near in index.meanings(list(texts)):
        name = near.id.memory_id
        rotation = rotation_of(state, keys[name] or b"", sample[name].owner, len(near.meaning))
        stored.setdefault(name, []).append(rotation.undo(near.meaning).tolist())
    expected = embed_passages(
        deployment.index_handle.embedder(), [passages_of(texts[name]) for name in stored]
    )
    return sum(
        len(vectors) != len(held) or bool((vectors * held).sum(axis=1).min() < _SAME)
        for vectors, held in zip(expected, stored.values(), strict=True)
    )


def _old_indexes(deployment: Deployment) -> Iterator[Diagnosis]:
    handle = deployment.index_handle
    handle.drop_leftovers()
    with outbox.rebuild_lock(deployment.ledger, wait=0) as is_idle:
        state = handle.state()
        strays = handle.strays(state, everywhere=True)
    if not is_idle:
        yield Diagnosis.ok("old index", "`memvet reindex` is running.")
    elif state.spare:
        detail = (
            f"`memvet reindex` left an index {state.spare}. No removal is confirmed until that is deleted."
        )
        yield Diagnosis.fail(
            "old index", detail, "Run this, or `memvet reindex`, with the options that reach it."
        )
    elif strays:
        detail = f"The ledger does not use {', '.join(strays)}, which may hold erased vectors."
        yield Diagnosis.fail("old index", detail, "Run `memvet reindex`.")


def _outbox(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        depth, refused = outbox.depth(tx.connection), outbox.refused_count(tx.connection)
        overdue = sum(removal.at < tx.now - HOUR for removal in unconfirmed_removals(tx))
    detail = f"Changes waiting: {depth['index']:,} for the index, {depth['topics']:,} for the topics."
    remedy = "Start a worker, or read its log. `memvet sweep` drains the index's part."
    if overdue:
        yield Diagnosis.fail("outbox", f"Removals unconfirmed after an hour: {overdue:,}. {detail}", remedy)
    elif refused:
        remedy = "The log of the process that drains the outbox names each memory, and the cause."
        yield Diagnosis.fail("outbox", f"Memories that the index refuses: {refused:,}. {detail}", remedy)
    elif max(depth.values()) > _DEEP_OUTBOX:
        yield Diagnosis.warn("outbox", detail, remedy)
    else:
        yield Diagnosis.ok("outbox", detail)


def _destroyed_keys(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        in_tables, in_log = key_purge.overdue(tx.connection, tx.policy.retention.backups_days * DAY)
    if in_tables:
        yield Diagnosis.fail(
            "destroyed keys",
            f"Still in the tables' files after a day: {in_tables:,}.",
            "End any transaction that has been open so long, and run `memvet sweep` as the database's owner.",
        )
    if in_log:
        yield Diagnosis.fail(
            "destroyed keys",
            f"Still in the log after their receipts' date: {in_log:,}.",
            "Keep a worker or server running, drop idle replication slots, and mend a failing archive command.",
        )
    if not (in_tables or in_log):
        yield Diagnosis.ok("destroyed keys", "None is late in leaving PostgreSQL's files.")


def _data_folder(settings: Settings) -> Iterator[Diagnosis]:
    if (settings.data / STAGING).exists():
        detail = f"An interrupted restore left {settings.data / STAGING}, which may hold erased records."
        yield Diagnosis.fail("data folder", detail, "Run `memvet restore` again, or delete that folder.")
    if settings.data.is_dir() and (mode := stat.S_IMODE(settings.data.stat().st_mode)) & 0o007:
        yield Diagnosis.warn("data folder", f"{settings.data} has mode {mode:04o}.", "Set it to 0700.")


def _tried(
    name: str, remedy: str, check: Callable[..., Iterator[Diagnosis]], *given: object
) -> list[Diagnosis]:
    try:
        return list(check(*given))
    except OSError as error:
        return [Diagnosis.fail(name, f"{error.filename or 'A file'}: {error.strerror}.", remedy)]
    except exc.DBAPIError as error:
        return [Diagnosis.fail(name, f"The ledger failed: {error.orig}.", _RESTORE)]
    except (MemvetError, ValueError) as error:
        return [Diagnosis.fail(name, str(error), remedy)]


def _all_pass(checks: list[Diagnosis]) -> bool:
    return all(check.status != "fail" for check in checks)


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
