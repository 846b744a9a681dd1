"""Create our topics with a TTL that really bounds a record's life."""

from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from memvet.errors import Unavailable
from memvet.formats.kafka import connection_options, unreachable
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker

CANDIDATES = "candidates"
OUTGOING = ("quarantined", "rejected", "decisions")
DEFAULT_PARTITIONS = 12

_DAY_MS = 86_400_000
_LONGEST_SEGMENT_MS = 3_600_000
# By default a broker looks for old segments every five minutes, and deletes them a minute later.
_BROKER_DELAY_MS = 360_000


def topic_settings(days: float) -> dict[str, str]:
    """Give the settings under which a topic forgets in time.

    Kafka drops whole segments, by their newest record. So a segment's span comes out of the TTL.
    """
    ttl = round(days * _DAY_MS)
    segment = max(1, min(ttl // 10, _LONGEST_SEGMENT_MS))
    return {
        "cleanup.policy": "delete",
        "message.timestamp.type": "LogAppendTime",  # Or a producer could date a record in the future.
        "segment.ms": str(segment),
        "retention.ms": str(ttl - segment - min(ttl // 10, _BROKER_DELAY_MS)),
    }


async def ensure_topics(
    broker: Broker,
    retention: Retention,
    *,
    names: tuple[str, ...] = (CANDIDATES, *OUTGOING),
    partitions: int = DEFAULT_PARTITIONS,
) -> list[str]:
    """Create the missing topics. Gives a line for each setting of an existing one that is not ours.

    An existing topic is never altered: aiokafka can only replace all of its settings at once.
    """
    return (await survey_topics(broker, retention, names, create_with=partitions))[0]


async def survey_topics(
    broker: Broker,
    retention: Retention,
    names: tuple[str, ...] = (CANDIDATES, *OUTGOING),
    *,
    create_with: int = 0,
) -> tuple[list[str], list[str]]:
    """Give the settings that differ, and the missing topics. `create_with` makes those, with so many partitions."""
    wanted = {broker.topic(name): topic_settings(getattr(retention, f"{name}_days")) for name in names}
    admin = AIOKafkaAdminClient(**connection_options(broker))
    try:
        await admin.start()
        existing = set(await admin.list_topics()) & set(wanted)
        missing = {topic: settings for topic, settings in wanted.items() if topic not in existing}
        if missing and create_with:
            await _create(admin, missing, create_with)
        differences = await _differences(admin, {topic: wanted[topic] for topic in sorted(existing)})
        return differences, list(missing)
    except (KafkaError, OSError, ValueError) as error:
        raise unreachable(broker, error) from error
    finally:
        await admin.close()


async def _create(admin: Any, topics: dict[str, dict[str, str]], partitions: int) -> None:
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    new = [
        NewTopic(topic, partitions, replicas, topic_configs=settings) for topic, settings in topics.items()
    ]
    for topic, code, *_ in (await admin.create_topics(new)).topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):  # Another worker may have been quicker.
            raise Unavailable(f"Kafka did not create {topic}: {for_code(code).__name__}.")


async def _differences(admin: Any, wanted: dict[str, dict[str, str]]) -> list[str]:
    if not wanted:
        return []
    responses = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in wanted]
    )
    return [
        f"{topic} has {name}={actual}, where the policy needs {wanted[topic][name]}"
        for response in responses
        for _, _, _, topic, entries in response.resources
        for name, actual, *_ in entries
        if wanted[topic].get(name, actual) != actual
    ]
