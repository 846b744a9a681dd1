"""The client's calls. Every transport, and the blocking client, goes through these."""

import builtins
import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, Self, Unpack, overload

from memvet.client.conversations.extraction import Extract
from memvet.client.conversations.messages import read_turns
from memvet.client.conversations.remembering import Conversation, FactlessTurns, conversation_name
from memvet.client.fields import (
    CandidateFields,
    ChangeFields,
    ConversationArguments,
    ConversationFields,
    FilterFields,
    Ids,
    Messages,
    ReaderFields,
    RecallFields,
    checked,
)
from memvet.client.http import HttpTransport
from memvet.client.kafka import Kafka, KafkaTransport
from memvet.client.transport import Transport
from memvet.errors import InvalidInput, NotFound
from memvet.formats.records import NOT_UTF8, parse_record
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.candidate import MOST_CANDIDATES, Candidate
from memvet.schemas.conversation import ConversationRequest
from memvet.schemas.decision import Decision
from memvet.schemas.listing import LONGEST_PAGE, batches
from memvet.schemas.memory import Memory
from memvet.schemas.recall import (
    MOST_IDS,
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Copies,
    CopiesRequest,
    Listing,
    ListRequest,
    MemoryRequest,
    Reader,
    Recall,
    RecallRequest,
    Receipt,
    SessionMemory,
    SessionRequest,
)
from memvet.schemas.token import Identity
from memvet.schemas.vocabulary import Scope


class AsyncClient:
    """One writer in one tenant, for asyncio. `purpose` serves the calls that name none.

    Answers are pydantic models, whose fields are public and whose import paths are not. With `kafka`, writes go
    as signed records. `extractor` finds the facts in conversations.

    A call is tried up to five times within `timeout` seconds, and honours `Retry-After`. A write or an action
    gets its id before the first attempt, so it counts once. To make your own retries count once too, pass
    `candidate_id` or `action_id`.

    With a token that is bound to one subject, every call may leave `subject_id` out, and one that names another
    subject raises `Denied`. Other subjects' memories, receipts and decisions are not found. Such a token reads
    shared memories, but cannot write them, promote, or write through Kafka.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str,
        tenant_id: str,
        purpose: str,
        kafka: Kafka | None = None,
        timeout: float = 30,
        extractor: Extract | None = None,
    ) -> None:
        transport = (
            KafkaTransport(url, token, timeout, kafka) if kafka else HttpTransport(url, token, timeout)
        )
        self._attach(transport, tenant_id, purpose, extractor)

    @classmethod
    def over(
        cls, transport: Transport, tenant_id: str, purpose: str, extractor: Extract | None = None
    ) -> Self:
        """Make a client on another way into a deployment."""
        client = cls.__new__(cls)
        client._attach(transport, tenant_id, purpose, extractor)
        return client

    def _attach(self, transport: Transport, tenant_id: str, purpose: str, extractor: Extract | None) -> None:
        reader = checked(Reader, tenant_id=tenant_id, purpose=purpose)
        self._way, self._tenant, self._purpose = transport, reader.tenant_id, reader.purpose
        self._extractor, self._factless = extractor, FactlessTurns()
        self._closed = False
        self._identity: Identity | None = None

    @property
    def tenant_id(self) -> str:
        """The tenant of every call."""
        return self._tenant

    @property
    def purpose(self) -> str:
        """The purpose of the calls that name none."""
        return self._purpose

    @property
    def _transport(self) -> Transport:
        if self._closed:
            raise InvalidInput("This client is closed. Make a new one.")
        return self._way

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections or stores. Leaving a `with` block does this too."""
        if not self._closed:
            self._closed = True
            await self._way.close()

    @overload
    async def remember(self, text: str | None = None, **fields: Unpack[CandidateFields]) -> Decision: ...

    @overload
    async def remember(
        self, messages: Messages, **fields: Unpack[ConversationArguments]
    ) -> builtins.list[Decision]: ...

    async def remember(self, text: Any = None, **fields: Any) -> Decision | builtins.list[Decision]:  # type: ignore[misc]
        """Offer a candidate to the gate. A rejection or a hold is an answer, not an error: read `outcome`.

        Given chat messages, as dicts or an SDK's objects, it offers their facts, each under its own source, and
        gives a list of decisions. One call takes up to 2,000 turns and 500,000 characters. With no `extractor`,
        each turn is one candidate, and small talk, bare questions and a tool's raw JSON are passed over.
        `source_ref` gives all the facts one ref. By default each turn has its own, so that it can be revoked
        alone.

        A turn that this writer has sent before gives its earlier decisions. Name the conversation with
        `session_id`, or the same words in another conversation count as sent before. The user's last message is
        taken anew if all its memories have been replaced or have expired, unless it follows the same message
        with facts as it did the first time. `renew` takes any turn anew whose memories have all ended, by
        deletion too, unless a later turn's still stand.

        Each fact is charged to the hour's budget. With a `run_id` and no reservation, each turn that is not the
        user's counts as a run of its own.
        """
        if "messages" in fields:
            if text is not None:
                raise InvalidInput("Give a text or messages, not both.")
            return await self._remember_conversation(fields.pop("messages"), fields)
        if isinstance(text, list | tuple | Mapping) or hasattr(text, "model_dump"):
            return await self._remember_conversation(text, fields)
        return await self._submit({"text": text, **fields})

    async def remember_many(self, candidates: Iterable[Mapping[str, Any]]) -> builtins.list[Decision]:
        """Offer up to 256 candidates as one batch, each as the arguments of `remember`.

        The decisions come in the same order. After a mistake in any of them, none is sent. The batch is one
        transaction, except through Kafka.
        """
        given = list(candidates)
        if len(given) > MOST_CANDIDATES:
            raise InvalidInput(f"A batch holds at most {MOST_CANDIDATES} candidates. Split it.")
        records = []
        for number, fields in enumerate(given, 1):
            try:
                if not (isinstance(fields, Mapping) and all(isinstance(name, str) for name in fields)):
                    raise InvalidInput("Give a dict of the arguments of remember.")
                records.append(await self._record(dict(fields)))
            except InvalidInput as error:
                raise InvalidInput(f"Candidate {number}: {error}") from None
        return await self._transport.submit_many(records) if records else []

    async def forget(self, memory_id: str, **fields: Unpack[ChangeFields]) -> Decision:
        """Ask the gate to delete a memory. `source` is who asks for that.

        It waits for a reviewer if the memory has a higher tier, is pinned, or is another writer's verified
        fact. It is not an erasure: the content stays for the history period, 90 days by default, and a rollback
        can restore it.
        """
        return await self._submit({**fields, "op": "delete", "target": memory_id})

    async def decision(self, candidate_id: str) -> Decision:
        """Give the current decision on one of this writer's candidates, as after a review."""
        return await self._transport.decision(
            self._tenant, checked(Ids, candidate_id=candidate_id).candidate_id
        )

    async def withdraw(self, candidate_id: str) -> Decision:
        """Take back a candidate that is held for want of consent, so that no reviewer can release it."""
        return await self._transport.withdraw(
            self._tenant, checked(Ids, candidate_id=candidate_id).candidate_id
        )

    async def recall(
        self, query: str | None = None, *, limit: int = 10, **request: Unpack[RecallFields]
    ) -> Recall:
        """Recall what this reader may see, with a receipt: the best for a query, or else the newest."""
        fields = self._in_tenant({"purpose": self._purpose, **request})
        return await self._transport.recall(checked(RecallRequest, query=query, limit=limit, **fields))

    async def get(self, memory_id: str, **reader: Unpack[ReaderFields]) -> Memory:
        """Give one memory that this reader could recall, or raise `NotFound`.

        Like a recall, `get`, `list` and `history` leave a receipt and an audit entry. They use no model and no
        index.
        """
        return (await self._transport.get(self._about(memory_id, reader))).memories[0]

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, **request: Unpack[FilterFields]
    ) -> Listing:
        """Give a page of up to 500 memories, oldest first, with a receipt. `next_cursor` leads on."""
        fields = self._in_tenant({"purpose": self._purpose, **request})
        return await self._transport.page(checked(ListRequest, limit=limit, cursor=cursor, **fields))

    async def list_all(self, **request: Unpack[FilterFields]) -> builtins.list[Memory]:
        """Give the memories of every page of `list`."""
        if paging := sorted(request.keys() & {"limit", "cursor"}):
            raise InvalidInput(f"{paging[0]}: list_all gives every page. For one, call list.")
        pages = [await self.list(limit=LONGEST_PAGE, **request)]
        while cursor := pages[-1].next_cursor:
            pages.append(await self.list(limit=LONGEST_PAGE, cursor=cursor, **request))
        return [memory for page in pages for memory in page.memories]

    async def history(self, memory_id: str, **reader: Unpack[ReaderFields]) -> Recall:
        """Give a memory's versions, oldest first, each with its `status`. Any version's id serves.

        A replaced version shows its content until it would have expired, and only while a later one is active.
        What was forgotten, suspended or revoked keeps its line, without content.
        """
        return await self._transport.history(self._about(memory_id, reader))

    async def check_copies(self, memory_ids: Iterable[str] = ()) -> Copies:
        """Ask which of these memories are still in use, for a store that keeps copies of them.

        The answer holds no content, so it leaves no receipt.
        """
        answers = [
            await self._transport.check_copies(
                checked(CopiesRequest, tenant_id=self._tenant, purpose=self._purpose, memory_ids=ids)
            )
            for ids in [*batches(memory_ids, MOST_IDS)] or [[]]
        ]
        # The first count of removals: one that came in between must still read as new.
        return answers[0].model_copy(
            update={"active_ids": [name for part in answers for name in part.active_ids]}
        )

    async def list_session(
        self, session_id: str, *, subject_id: str | None = None
    ) -> builtins.list[SessionMemory]:
        """Name the active memories that this writer wrote under a session id, for a store that keeps copies."""
        fields = self._in_tenant(
            {"purpose": self._purpose, "session_id": session_id, "subject_id": subject_id}
        )
        pages = [await self._transport.session_page(checked(SessionRequest, **fields))]
        while cursor := pages[-1].next_cursor:
            pages.append(await self._transport.session_page(checked(SessionRequest, cursor=cursor, **fields)))
        return [memory for page in pages for memory in page.items]

    async def identity(self) -> Identity:
        """Say whom the credential stands for. `subject_id` is set if it is bound to one subject."""
        self._identity = self._identity or await self._transport.identity()
        return self._identity

    async def may_authorize(self, memory_id: str, **reader: Unpack[ReaderFields]) -> Authority:
        """Ask whether a memory may authorise an action at this moment: read `allowed`."""
        fields = self._in_tenant({"purpose": self._purpose, **reader})
        return await self._transport.authorize(checked(AuthorityRequest, memory_id=memory_id, **fields))

    async def record_action(
        self,
        name: str,
        *,
        receipt_id: str,
        memory_ids: Sequence[str] | None = None,
        detail: str | None = None,
        action_id: str | None = None,
    ) -> Action:
        """Record what the agent did after a recall. Without `memory_ids`, it used all on the receipt."""
        request = checked(
            ActionRequest,
            tenant_id=self._tenant,
            name=name,
            receipt_id=receipt_id,
            memory_ids=memory_ids,
            detail=detail,
            action_id=action_id or str(uuid.uuid4()),
        )
        return await self._transport.record_action(request)

    async def receipt(self, receipt_id: str) -> Receipt:
        """Give one of this reader's own receipts, with the actions recorded on it."""
        return await self._transport.receipt(self._tenant, checked(Ids, receipt_id=receipt_id).receipt_id)

    async def reserve(
        self,
        *,
        writes: int = 1,
        run_id: str | None = None,
        scope: Scope = "user",
        op: Literal["add", "update"] = "add",
    ) -> Reservation:
        """Set risk points aside for as many of these writes as the budget allows.

        Pass its `reservation_id` to each `remember`. This call is retried only when the server cannot have made
        the reservation.
        """
        request = checked(
            BudgetRequest, tenant_id=self._tenant, writes=writes, run_id=run_id, scope=scope, op=op
        )
        return await self._transport.reserve(request)

    async def release(self, reservation_id: str | None) -> None:
        """Give back what is left of a reservation. One that is gone, or was never needed, is no error."""
        if reservation_id:
            reservation_id = checked(Ids, reservation_id=reservation_id).reservation_id
            with suppress(NotFound):
                await self._transport.release(self._tenant, reservation_id)

    def _in_tenant(self, fields: dict[str, object]) -> dict[str, object]:
        if "tenant_id" in fields:
            raise InvalidInput("A client works in one tenant. Give tenant_id when you make it.")
        return {"tenant_id": self._tenant, **fields}

    def _about(self, memory_id: str, reader: ReaderFields) -> MemoryRequest:
        fields = self._in_tenant({"purpose": self._purpose, **reader})
        return checked(MemoryRequest, memory_id=memory_id, **fields)

    async def _remember_conversation(
        self, messages: object, fields: dict[str, Any]
    ) -> builtins.list[Decision]:
        extractor, ref = fields.pop("extractor", self._extractor), fields.pop("source_ref", None)
        renew, turns = fields.pop("renew", False), read_turns(messages)
        if not (extractor is None or callable(extractor)):
            raise InvalidInput("extractor: give a memvet.Extractor, or a callable.")
        if own := sorted(
            fields.keys() & CandidateFields.__annotations__.keys() - ConversationFields.__annotations__.keys()
        ):
            raise InvalidInput(
                f"{own[0]}: each fact of a conversation has its own. `source_ref` names them all."
            )
        # A mistake in the fields must not wait until the extractor has been paid.
        common = await self._record(fields | {"text": "-", "source": {"type": "user", "ref": ref or "-"}})
        request = checked(
            ConversationRequest,
            tenant_id=self._tenant,
            purpose=common["purposes"][0],
            subject_id=common.get("subject_id"),
            name=conversation_name(common, ref, extracts=extractor is not None),
            turns=[
                {"source_type": turn.source_type, "text": turn.text, "lead_in": turn.lead_in}
                for turn in turns
            ],
            renew=renew,
        )
        prepared = await self._transport.prepare_conversation(request)
        conversation = Conversation(turns, prepared.turns, fields, ref, extractor, self._factless)
        return await conversation.remember(self.remember_many)

    async def _submit(self, fields: dict[str, object]) -> Decision:
        return await self._transport.submit(await self._record(fields))

    async def _record(self, fields: dict[str, object]) -> dict[str, Any]:
        """Check a call's arguments, and give the candidate as plain JSON."""
        if fields.get("subject_id") is None and fields.get("scope") in (None, "user", "run"):
            fields = fields | {"subject_id": (await self.identity()).subject_id}
        # The id is chosen once, before the first attempt, so that every retry is the same candidate.
        identified = fields | {"candidate_id": fields.get("candidate_id") or str(uuid.uuid4())}
        candidate = checked(Candidate, **self._in_tenant({"purposes": [self._purpose], **identified}))
        try:
            body = json.dumps(
                candidate.model_dump(exclude_defaults=True),
                ensure_ascii=False,
                separators=(",", ":"),
                default=datetime.isoformat,
            ).encode()
        except UnicodeEncodeError:
            raise InvalidInput(NOT_UTF8) from None
        # The gate could not read such a record's id, so its writer could never find the decision.
        record = parse_record(body, "call")
        if record.fields is None:
            raise InvalidInput(record.problem and record.problem[1])
        return record.fields
