"""Create our topics with a TTL that really bounds a record's life."""

from collections.abc import Iterator
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InvalidConfigurationError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)
from aiokafka.protocol.group import HeartbeatRequest

from memvet.errors import Unavailable
from memvet.formats.kafka import connection_options, unreachable
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker, TopicSurvey

CANDIDATES = "candidates"
OUTGOING = ("quarantined", "rejected", "decisions")
DEFAULT_PARTITIONS = 12

_REPLICAS = 3
_LIFE = ("retention.ms", "segment.ms")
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
) -> TopicSurvey:
    """Create the missing topics, and survey them all.

    An existing topic is never altered: aiokafka can only replace all of its settings at once.
    """
    return await survey_topics(broker, retention, names, create_with=partitions)


async def survey_topics(
    broker: Broker,
    retention: Retention,
    names: tuple[str, ...] = (CANDIDATES, *OUTGOING),
    *,
    create_with: int = 0,
) -> TopicSurvey:
    """Compare the topics with the policy. `create_with` makes the missing ones, with so many partitions."""
    days = {broker.topic(name): getattr(retention, f"{name}_days") for name in names}
    admin = AIOKafkaAdminClient(**connection_options(broker))
    try:
        await admin.start()
        brokers = len((await admin.describe_cluster())["brokers"])
        existing = sorted(set(await admin.list_topics()) & set(days))
        missing = [topic for topic in days if topic not in existing]
        differences = await _differences(admin, {topic: days[topic] for topic in existing})
        while create_with and missing:
            topic = missing.pop(0)
            differences += await _create(admin, topic, topic_settings(days[topic]), create_with, brokers)
        # Only a heartbeat needs the right to read the group, and changes nothing.
        answer = await admin._send_request(HeartbeatRequest(broker.group, -1, ""))
        return TopicSurvey(
            differences,
            missing,
            await _too_few_replicas(admin, existing, min(brokers, _REPLICAS)),
            may_join=answer.error_code != GroupAuthorizationFailedError.errno,
        )
    except (KafkaError, OSError, ValueError) as error:
        raise unreachable(broker, error) from error
    finally:
        await admin.close()


async def _create(
    admin: Any, topic: str, settings: dict[str, str], partitions: int, brokers: int
) -> list[str]:
    """Create a topic, and give a line for a setting that it had to do without."""
    new = NewTopic(topic, partitions, _REPLICAS, topic_configs=settings)
    if brokers < _REPLICAS:  # Others may only be down, so the cluster's own default decides.
        new.replication_factor = -1
    ((_, code, message),) = (await admin.create_topics([new])).topic_errors
    if code in (0, TopicAlreadyExistsError.errno):  # Another worker may have been quicker.
        return []
    refusal = f"{for_code(code).__name__}: {message}".rstrip(".")
    if code in (PolicyViolationError.errno, InvalidConfigurationError.errno) and "segment.ms" in settings:
        # Some managed services keep this setting to themselves.
        others = {name: value for name, value in settings.items() if name != "segment.ms"}
        await _create(admin, topic, others, partitions, brokers)
        return [f"{topic} was created without segment.ms, so it may forget late ({refusal})"]
    raise Unavailable(f"Kafka did not create {topic} ({refusal}).")


async def _differences(admin: Any, days: dict[str, float]) -> list[str]:
    if not days:
        return []
    responses = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in days]
    )
    lines = []
    for code, _, _, topic, entries in (resource for response in responses for resource in response.resources):
        if code:
            lines.append(f"{topic} has settings that cannot be read ({for_code(code).__name__})")
        else:
            actual = {name: value for name, value, *_ in entries}
            lines += [f"{topic} has {fault}" for fault in faults_in(actual, days[topic])]
    return lines


def faults_in(actual: dict[str, str | None], days: float) -> Iterator[str]:
    """Name the settings under which a topic may keep a record too long. To forget sooner is no fault."""
    wanted = topic_settings(days)
    if unread := [name for name in wanted if actual.get(name) is None]:
        yield f"settings that cannot be read ({', '.join(unread)})"
        return
    retention, segment = (int(actual[name] or "") for name in _LIFE)
    is_in_time = retention >= 0 and retention + segment <= days * _DAY_MS
    for name in wanted:
        if actual[name] != wanted[name] and not (name in _LIFE and is_in_time):
            yield f"{name}={actual[name]}, where the policy needs {wanted[name]}"


async def _too_few_replicas(admin: Any, topics: list[str], wanted: int) -> dict[str, int]:
    described = await admin.describe_topics(topics) if topics else []
    fewest = {
        topic["topic"]: min((len(partition["replicas"]) for partition in topic["partitions"]), default=wanted)
        for topic in described
    }
    return {topic: count for topic, count in fewest.items() if count < wanted}
