"""What the outgoing topics and the ledger say in the clear about a person."""

import asyncio
import json
from contextlib import closing

from memvet.schemas.decision import DecisionEvent, SealedRecord
from memvet.schemas.reasons import RULES
from memvet.schemas.review import ReleaseRequest
from memvet.services.projection.topics import Announcer
from memvet.services.review import settle
from memvet.services.runtime.principal import operator
from memvet.streams.reading import reader, stretch
from memvet.streams.replay import Range, replay
from memvet.streams.topics import OUTGOING
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate, json_lines, memvet
from tests.streams.fleet import Fleet
from tests.use_cases import erase_subject

ILL = "I have diabetes and carry insulin on board"


def raw_records(broker, name):
    async def read():
        async with reader(broker, name) as (consumer, partitions):
            ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            return [record async for batch in stretch(consumer, *ends, 100) for record in batch]

    return asyncio.run(read())


def test_no_topic_names_a_category_or_ties_a_persons_records_together(tmp_path, kafka):
    with (
        Fleet(tmp_path, kafka.address) as fleet,
        closing(Announcer(fleet.gate.deployment, fleet.broker)) as sender,
    ):
        gate = fleet.gate
        sent = [
            candidate(ILL, consent="explicit"),
            candidate("I have asthma and use an inhaler"),
            candidate("The customer has diabetes and takes insulin", "inference"),
            candidate("My passport number is X1234567"),
            candidate(health_status="poor"),
        ]
        decisions = gate.admit_all(sent)
        assert [decision.outcome for decision in decisions] == ["admitted", "quarantined", *["rejected"] * 3]
        sender.drain()
        (held,) = fleet.topic("quarantined")
        assert "health" in held["decision"]["reasons"][0]["message"]
        assert held["decision"]["findings"][0]["label"] == "health"

        erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
        sender.drain()
        pseudonym, keys = gate.deployment.pseudonyms.subject(TENANT, SUBJECT), set()
        for name in OUTGOING:
            for record in raw_records(fleet.broker, name):
                (DecisionEvent if name == "decisions" else SealedRecord).model_validate_json(record.value)
                clear = json.dumps(json.loads(record.value) | {"sealed": None}) + record.key.decode()
                clear += str(record.headers)
                assert [
                    word for word in ("health", "passport", '"special"', pseudonym) if word in clear
                ] == []
                keys.add(record.key)
        assert len(keys) == len(sent)
        held, _ = fleet.topic("quarantined")
        assert held["decision"]["reasons"][0]["code"] == "special.no_consent"
        assert "health" not in json.dumps(held)
        assert {decision.outcome for decision in gate.admit_all(sent)} == {"rejected"}  # Sent again.
        assert not gate.files_holding("(health)") and not gate.files_holding('"health"')


def test_a_hold_is_followed_to_its_end_under_its_trace(tmp_path, kafka):
    trace = f"00-{'ab' * 16}-{'cd' * 8}-01"
    with (
        Fleet(tmp_path, kafka.address, partitions=1) as fleet,
        closing(Announcer(fleet.gate.deployment, fleet.broker)) as sender,
    ):
        deployment = fleet.gate.deployment
        key, value, headers = fleet.sealer.record(candidate("Check the fare rules first", kind="procedural"))
        fleet.send([(key, value, [*headers, ("traceparent", trace.encode())])])
        asyncio.run(replay(deployment, fleet.broker, Range(), REVIEWER, lambda _: None))
        sender.drain()
        (item,) = fleet.gate.queue()
        settle.release(deployment, operator("dpo"), TENANT, item.item_id, ReleaseRequest(reason="Read it"))
        sender.drain()

        for name, events in ("quarantined", ["decided", "settled"]), ("decisions", ["decided", "released"]):
            records = raw_records(fleet.broker, name)
            assert [{name: value.decode() for name, value in record.headers} for record in records] == [
                {
                    "memvet-tenant": TENANT,
                    "memvet-decision-id": item.item_id,
                    "memvet-outcome": outcome,
                    "memvet-event": event,
                    "traceparent": trace,
                }
                for outcome, event in zip(["quarantined", "admitted"], events, strict=True)
            ]
            for record, event in zip(records, events, strict=True):
                sent = json.loads(record.value)
                assert (sent["event"], sent["source_type"], sent["purposes"]) == (event, "user", [PURPOSE])
                assert sent.get("decision", sent)["traceparent"] == trace


def test_tail_keeps_to_a_tenant_a_time_and_what_its_group_has_not_seen(tmp_path, kafka):
    with (
        Fleet(tmp_path, kafka.address, partitions=2) as fleet,
        closing(Announcer(fleet.gate.deployment, fleet.broker)) as sender,
    ):

        def tailed(*options):
            lines = json_lines(memvet("tail", "decisions", *fleet.options, *options, "--json").stdout)
            return sorted(line["candidate_id"] for line in lines)

        fleet.gate.admit_all(
            [candidate(candidate_id="a"), candidate(candidate_id="b", tenant_id=f"{TENANT}/2")]
        )
        sender.drain()
        assert tailed("--group", "tickets", "--tenant", TENANT) == ["a"]
        since = fleet.gate.now().isoformat()
        fleet.gate.admit("Likes tea", candidate_id="c")
        sender.drain()
        assert tailed("--group", "tickets") == tailed("--since", since) == ["c"]


def test_a_message_has_its_labels_where_they_can_be_taken_out():
    assert [
        code for code, rule in RULES.items() if "{labels}" in rule.message.replace(" ({labels})", "")
    ] == []
