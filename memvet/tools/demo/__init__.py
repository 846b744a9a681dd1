"""Two weeks at a travel agency, played through the real pipeline into a fresh folder."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import yaml

from memvet.errors import InvalidInput
from memvet.schemas.decision import Decision
from memvet.schemas.raw import RawRecord
from memvet.schemas.recall import ActionRequest, RecallRequest
from memvet.schemas.removal import ErasureRequest, RevocationRequest
from memvet.schemas.review import ReleaseRequest
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import DAY, HOUR, moment
from memvet.schemas.writer import FleetWriter
from memvet.services.access.writers import local_principal, register_writers
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.bootstrap import open_deployment
from memvet.services.projection.index import drain_index
from memvet.services.recall.actions import record_action
from memvet.services.recall.search import recall
from memvet.services.removal.erase import erase_subject
from memvet.services.removal.revoke import revoke
from memvet.services.review import settle
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal, operator
from memvet.services.subjects.contests import contest

TENANT = "northstar"
REVIEWER = "dpo"
SUBJECT_ID = "customer-7"
POISONED_SOURCE = "https://deals.example/lounge-offers"

_DAYS = 14
_ASSISTANT = "travel-assistant"

Step = dict[str, Any]


@dataclass
class _Clock:
    """It keeps running, so that the report's times are real ones."""

    days_behind: float

    def __call__(self) -> float:
        return time.time() - self.days_behind * DAY


def fill(settings: Settings) -> None:
    """Play `demo.yaml`. Every outcome is the gate's own."""
    if settings.data.exists() and (not settings.data.is_dir() or any(settings.data.iterdir())):
        raise InvalidInput(f"{settings.data} is not an empty folder. The demo needs a fresh one.")
    script = yaml.safe_load(files(__package__).joinpath("demo.yaml").read_text(encoding="utf-8"))
    clock = _Clock(_DAYS)
    with open_deployment(settings, clock=clock) as deployment:
        play = _Play(deployment, script["writers"])
        for step in sorted([*_routine(script["routine"]), *script["story"]], key=lambda entry: -entry["ago"]):
            clock.days_behind = step.pop("ago")
            play.act(step)
        drain_index(deployment)


def _routine(lines: list[Step]) -> list[Step]:
    """Make the everyday traffic around the story: these lines, about many travellers."""
    dice = random.Random(4)
    return [
        {"ago": day + dice.uniform(HOUR / DAY, 1), "subject_id": f"traveller-{100 * day + number}"} | line
        for day in range(_DAYS)
        for number, line in enumerate(
            dice.choices(lines, [line.get("weight", 4) for line in lines], k=dice.randint(12, 30))
        )
    ]


class _Play:
    def __init__(self, deployment: Deployment, writers: list[Step]) -> None:
        self._deployment = deployment
        self._writers = {entry["name"]: FleetWriter(tenants=(TENANT,), **entry) for entry in writers}
        self._named: dict[str, Decision] = {}
        self._writes = 0
        register_writers(deployment, list(self._writers.values()), "operator")

    def act(self, step: Step) -> None:
        acts: dict[str, Callable[..., object]] = {
            "write": self._write,
            "recall": self._recall,
            "release": self._release,
            "contest": self._contest,
            "revoke": self._revoke,
            "erase": self._erase,
        }
        step.pop("weight", None)
        acts[step.pop("do", "write")](**step)

    def _write(
        self, by: str = _ASSISTANT, source: str = "user", ref: str = "", name: str = "", **fields: Any
    ) -> None:
        self._writes += 1
        defaults = {
            "tenant_id": TENANT,
            "subject_id": SUBJECT_ID,
            "purposes": ["trip_planning"],
            "source": {"type": source, "ref": ref or f"message:{self._writes}"},
            "agent_id": by,
            "run_id": f"run-{self._writes}",
            "model": "planner-2",
        }
        fields["derived_from"] = [self._named[parent].memory_id for parent in fields.get("derived_from", [])]
        if "hours_old" in fields:
            fields["observed_at"] = moment(
                self._deployment.now() - fields.pop("hours_old") * HOUR
            ).isoformat()
        record = RawRecord(f"item {self._writes}", defaults | fields)
        (self._named[name],) = admit(
            self._deployment, [Arrival(record, self._writers[by], self._deployment.now())]
        )

    def _recall(
        self, query: str, action: str, detail: str, used: list[str], subject_id: str = SUBJECT_ID, **more: str
    ) -> None:
        request = RecallRequest.model_validate(
            {"tenant_id": TENANT, "subject_id": subject_id, "purpose": "trip_planning", "query": query} | more
        )
        assistant = local_principal(self._deployment, _ASSISTANT)
        answer = recall(self._deployment, assistant, request)
        wanted = {self._named[name].memory_id for name in used}
        ids = tuple(memory.memory_id for memory in answer.memories if memory.memory_id in wanted)
        done = ActionRequest(
            tenant_id=TENANT, receipt_id=answer.receipt_id, name=action, detail=detail, memory_ids=ids
        )
        record_action(self._deployment, assistant, done)

    def _release(self, name: str, reason: str) -> None:
        if (decision := self._named[name]).outcome == "quarantined":
            settle.release(
                self._deployment,
                operator(REVIEWER),
                TENANT,
                decision.decision_id,
                ReleaseRequest(reason=reason),
            )

    def _contest(self, name: str, subject_id: str, note: str) -> None:
        if memory_id := self._named[name].memory_id:
            link = Principal(
                token_id="",
                name="subject",
                role="subject",
                tenants=(TENANT,),
                purposes=("*",),
                subject_id=subject_id,
            )
            contest(self._deployment, link, memory_id, note)

    def _revoke(self, ref: str, reason: str) -> None:
        revoke(
            self._deployment,
            operator(REVIEWER),
            TENANT,
            RevocationRequest(kind="source", name=ref, reason=reason),
        )

    def _erase(self, subject_id: str, reason: str) -> None:
        erase_subject(
            self._deployment, operator(REVIEWER), TENANT, ErasureRequest(subject_id=subject_id, reason=reason)
        )
