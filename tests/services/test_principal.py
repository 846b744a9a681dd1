"""A use case is whole: it guards itself, whichever entrance calls it."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from memvet.classifiers.detectors import Detectors
from memvet.errors import Denied, InvalidInput, NotFound
from memvet.schemas.listing import Period, Selection
from memvet.schemas.recall import AuthorityRequest, RecallRequest
from memvet.schemas.removal import ErasureRequest, RemovalRequest, RevocationRequest
from memvet.schemas.review import PromotionRequest, Reasoned, ReleaseRequest
from memvet.services.custody.export import export_lines
from memvet.services.recall.search import may_authorize, recall
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.receipts import list_removals
from memvet.services.removal.revoke import revoke
from memvet.services.reports.audit import list_entries
from memvet.services.reports.memories import get_memory, list_memories
from memvet.services.reports.trace import trace
from memvet.services.review.promote import promote
from memvet.services.review.queue import get_item, list_queue, list_rejections
from memvet.services.review.settle import reject, release
from memvet.services.runtime.principal import operator
from memvet.services.subjects.dossier import dossier
from tests.harness import PURPOSE, ROOT, SUBJECT, TENANT

EVERYTHING = Selection(tenant_id=TENANT)
WHY = {"reason": "Asked for by the customer."}


def bounded(**bounds):
    return operator("dpo").model_copy(update={"token_id": "t"} | bounds)


@pytest.fixture
def calls(gate):
    """Each use case with arguments that suit it, in an order in which all succeed."""
    memory_id = gate.remember("Holds silver status", key="status")
    gate.remember("Has two free bags", "system", key="bags")
    first, second = (
        gate.admit(f"Has {count} free bags", key="bags").decision_id for count in ("five", "six")
    )
    reader = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE, "agent_id": "Agent 007 (beta)"}
    return [
        (recall, RecallRequest(query="status", **reader)),
        (may_authorize, AuthorityRequest(memory_id=memory_id, **reader)),
        (get_memory, TENANT, memory_id),
        (trace, TENANT, memory_id),
        (get_item, TENANT, first),
        (reject, TENANT, first, Reasoned(**WHY)),
        (release, TENANT, second, ReleaseRequest(**WHY)),
        (promote, TENANT, memory_id, PromotionRequest(**WHY)),
        (dossier, TENANT, SUBJECT),
        (list_entries, TENANT),
        (list_removals, TENANT),
        (export_lines, TENANT),
        (erase_memory, TENANT, memory_id, RemovalRequest(**WHY)),
        (revoke, TENANT, RevocationRequest(kind="purpose", name=PURPOSE, **WHY)),
        (erase_subject, TENANT, ErasureRequest(subject_id=SUBJECT, **WHY)),
    ]


@pytest.mark.parametrize(
    "bounds", [{"tenants": ("other",)}, {"purposes": ("other",)}, {"role": "subject", "subject_id": "other"}]
)
def test_a_use_case_denies_a_principal_beyond_its_bounds(gate, calls, bounds):
    before = list_entries(gate.deployment, operator(), TENANT)
    for use_case, *arguments in calls:
        with pytest.raises(Denied):
            use_case(gate.deployment, bounded(**bounds), *arguments)
    assert list_entries(gate.deployment, operator(), TENANT) == before


def test_no_detector_runs_under_the_write_lock(gate, calls, monkeypatch):
    open_writes, scans, write = [], [], gate.deployment.write

    @contextmanager
    def counted_write(**options):
        open_writes.append(options)
        try:
            with write(**options) as tx:
                yield tx
        finally:
            open_writes.pop()

    def watched(scan):
        return lambda *arguments: scans.append(len(open_writes)) or scan(*arguments)

    monkeypatch.setattr(gate.deployment, "write", counted_write)
    for name in ("scan", "scan_label"):
        monkeypatch.setattr(Detectors, name, watched(getattr(Detectors, name)))
    gate.remember("Likes night trains")
    for use_case, *arguments in calls:
        use_case(gate.deployment, bounded(), *arguments)
    assert set(scans) == {0}


def test_a_page_is_cut_from_what_the_principal_may_see(gate):
    ids = [
        gate.remember(f"Booked trip {number}", key=f"trip-{number}", purposes=[purpose])
        for number, purpose in enumerate(["billing"] * 4 + [PURPOSE, "billing", PURPOSE, "billing"])
    ]
    reviewer = bounded(purposes=(PURPOSE,))
    first = list_memories(gate.deployment, reviewer, EVERYTHING, None, 1)
    last = list_memories(gate.deployment, reviewer, EVERYTHING, first.next_cursor, 1)
    assert [memory.memory_id for memory in (*first.items, *last.items)] == [ids[4], ids[6]]
    assert last.next_cursor is None


@pytest.mark.parametrize("listing", [list_queue, list_rejections, list_memories])
def test_a_misspelt_tenant_does_not_look_empty_but_a_tokens_new_one_does(gate, listing):
    with pytest.raises(NotFound, match="spelt"):
        listing(gate.deployment, operator(), EVERYTHING)
    assert listing(gate.deployment, bounded(tenants=(TENANT,)), EVERYTHING).items == []


@pytest.mark.parametrize(
    ("given", "end"),
    [
        ("2026-03-01", (23, 59, 59, 999999)),
        ("2026-03-01T14:30", (14, 30, 59, 999999)),
        ("2026-03-01T15:30+01:00", (14, 30, 59, 999999)),
        ("2026-03-01T14:30:00Z", (14, 30)),
    ],
)
def test_a_period_takes_its_last_day_or_minute_whole(given, end):
    assert Period(until=given).until == datetime(2026, 3, 1, *end, tzinfo=UTC)
    with pytest.raises(InvalidInput, match="ends before"):
        Period(since="2026-03-02", until=given)


def test_no_entrance_touches_the_ledger_the_keyring_or_the_journal():
    folders = [ROOT / "memvet" / name for name in ("cli", "web", "streams", "integrations")]
    stores = re.compile(r"deployment\.(ledger|keyring|journal|read|write)\b")
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    assert paths and [path for path in paths if stores.search(path.read_text(encoding="utf-8"))] == []
