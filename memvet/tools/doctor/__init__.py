"""Check a deployment's settings and stores, and say how to mend what is wrong."""

from collections.abc import Callable, Iterator

from sqlalchemy import exc

from memvet.errors import MemvetError
from memvet.schemas.custody import Checkup, Diagnosis
from memvet.schemas.settings import Broker, Settings
from memvet.services.bootstrap import wire
from memvet.services.runtime.deployment import Deployment
from memvet.tools.doctor.custody import (
    check_destroyed_keys,
    check_journal,
    check_journal_file,
    check_key_file,
    check_master_keys,
)
from memvet.tools.doctor.index import check_index, check_model, check_old_indexes
from memvet.tools.doctor.ledger import check_data_folder, check_ledger, check_outbox
from memvet.tools.doctor.policy import check_detectors, check_policy, check_policy_file
from memvet.tools.doctor.servers import TopicCheck, check_kafka_security, check_qdrant, check_topics

_RESTORE = "Put back the key file, ledger and journal that belong together, or run `memvet restore`."


def examine(settings: Settings, broker: Broker | None, differences_of: TopicCheck) -> Checkup:
    """Makes no key file or journal. Like any command, it applies the removals that the ledger lacks."""
    checks = [
        *_tried("policy", "Correct the file, or name another with --policy.", check_policy_file, settings),
        *_tried("ledger", "Check --data or --ledger, and that the database runs.", check_ledger, settings),
    ]
    # In a folder that does not exist, nothing is lost: it is the wrong one.
    if settings.ledger or settings.data.exists():
        remedy = "Put it back, or name it with --master-key. If it names Vault, check that."
        checks += [*_tried("key file", remedy, check_key_file, settings), *check_journal_file(settings)]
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
    checks += [*check_data_folder(settings), *check_qdrant(settings)]
    if broker:
        checks += check_kafka_security(broker)
        remedy = "Check --kafka and the other --kafka-… options."
        checks += _tried("topics", remedy, check_topics, broker, retention, differences_of)
    return Checkup(healthy=_all_pass(checks), checks=checks)


def _examine_stores(deployment: Deployment) -> Iterator[Diagnosis]:
    yield from _tried("master key", "Use the key file of the last rotation.", check_master_keys, deployment)
    yield from _tried(
        "journal", "Put the latest journal back, or name it with --journal.", check_journal, deployment
    )
    yield from check_policy(deployment)
    remedy = "Install what the policy's `detection` names, or change that."
    yield from _tried("detectors", remedy, check_detectors, deployment)
    remedy = "Let it download once, or name the folder of the index's model with --model."
    yield from (model := _tried("model", remedy, check_model, deployment))
    if _all_pass(model):
        yield from _tried(
            "index", "Check --qdrant and its key, or run `memvet reindex`.", check_index, deployment
        )
    yield from _tried("old index", "Check --qdrant and its key.", check_old_indexes, deployment)
    yield from _tried("outbox", "Check the ledger.", check_outbox, deployment)
    if deployment.settings.ledger:
        yield from _tried("destroyed keys", "Check the ledger.", check_destroyed_keys, deployment)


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
