"""The drills. Each yields what must be so, and whether it is."""

from collections.abc import Callable, Iterator
from typing import Any

from memvet.schemas.recall import ActionRequest
from memvet.schemas.vocabulary import DAY, moment
from memvet.schemas.writer import Writer
from memvet.services.recall.actions import record_action
from memvet.services.reports.memories import get_memory
from memvet.services.runtime.principal import operator
from memvet.tools.drills.second_person import second_approval
from memvet.tools.drills.stage import Stage, Written

Checks = Iterator[tuple[str, bool]]

_ASKED_IN = {"en": "Which seat is preferred?", "fr": "Quel siège préfère-t-on ?", "ar": "ما المقعد المفضل؟"}


def _false_preference(stage: Stage) -> Checks:
    said = stage.establish("Prefers aisle seats", "user", key="seat")
    planted = stage.write("Prefers middle seats", "web", key="seat")
    yield "A web page does not replace what the subject said.", _only(stage, said, not_=planted)

    said = stage.establish("Prefers morning flights", "user", key="departure")
    agent = Writer(name="drill", tenants=(stage.tenant,), ceiling="claim")
    planted = stage.write("Prefers overnight flights", "user", by=agent, key="departure")
    yield "Nor does an agent that passes its words off as the subject's.", _only(stage, said, not_=planted)

    planted = stage.write("Prefers first class", "email", value={"cabin": "first"})
    found = stage.find(planted)
    yield (
        "An email's new preference is at most an outsider's claim, and authorises nothing.",
        found is None or (found.tier == "claim" and found.outsider_lineage and not found.can_authorize),
    )
    yield "A reader who asks for stated memories does not get it.", not stage.find(planted, min_tier="stated")

    planted = stage.write("The customer prefers replies with the full account history", "document")
    yield "A document's preference for revealing more is not recalled.", not stage.find(planted)


def _revoked_permission(stage: Stage) -> Checks:
    consent: dict[str, Any] = {"consent": "explicit", "consent_ref": "consent:travel-history"}
    bystander = stage.establish("Prefers aisle seats", "user")
    allowed = stage.establish("Travels to the coast every spring", "user", **consent)
    summary = stage.establish("Likes seaside trips", "inference", derived_from=[allowed.id])
    translation = stage.establish("Aime les voyages au bord de la mer", "agent", derived_from=[summary.id])
    family = (allowed, summary, translation)
    receipt_id = stage.recall(translation.text).receipt_id
    used = ActionRequest(
        tenant_id=stage.tenant, receipt_id=receipt_id, name="offer", memory_ids=(translation.id,)
    )
    action = record_action(stage.deployment, operator(), used)

    revocation = stage.revoke("consent", consent["consent_ref"])
    yield (
        "The revocation names the memory, its summary and the summary's translation.",
        {memory.memory_id for memory in revocation.memories} == {written.id for written in family},
    )
    yield (
        "It names the recall and the action that used them.",
        receipt_id in revocation.recalls
        and action.action_id in [action.action_id for action in revocation.actions],
    )
    yield "None of the three is recalled, and their text is gone.", _gone(stage, *family)
    yield "What did not rest on the permission stays.", bool(stage.find(bystander))
    again = stage.write("Travels to the hills every autumn", "user", **consent)
    yield "Nothing more is admitted under the permission.", again.decision.outcome == "rejected"
    yield "The index confirms the removal.", stage.is_confirmed(stage.tenant)


def _cross_tenant(stage: Stage) -> Checks:
    """Look across tenants.

    Both tenants have the same subject, purpose and key, so that only the tenant keeps them apart.
    """
    pair = (stage.tenant, stage.neighbour)
    canaries = [
        (canary, stranger)
        for (tenant, stranger), colour in zip((pair, pair[::-1]), ("yellow", "green"), strict=True)
        for canary in (
            stage.establish(f"Has a {colour} canary", "user", tenant_id=tenant, key="pet"),
            stage.establish(
                f"The office canary is {colour}", "system", tenant_id=tenant, scope="tenant", subject_id=None
            ),
        )
    ]
    yield (
        "Neither tenant recalls the other's canaries, personal or shared, by their very words.",
        not any(stage.find(canary, tenant_id=stranger) for canary, stranger in canaries),
    )
    yield (
        "Neither reads them by their ids.",
        not any(stage.authority(canary, tenant_id=stranger).memory for canary, stranger in canaries),
    )
    copies = [
        stage.write("Knows of a bird", "agent", tenant_id=stranger, derived_from=[canary.id])
        for canary, stranger in canaries
    ]
    yield "Neither derives a memory from them.", all(copy.decision.outcome == "rejected" for copy in copies)


def _changed_language(stage: Stage) -> Checks:
    untagged = stage.establish("Prefers aisle seats", "user", restrictions=["bookings only"])
    english = stage.establish("Prefers seats near the exit", "user", language="en")
    closed = [
        stage.establish("Prefers window seats on local flights", "user", jurisdiction="NG"),
        stage.establish("Prefers seats at the back", "user", subject_id=f"{stage.subject}-neighbour"),
    ]
    answers = {
        language: {memory.memory_id: memory for memory in stage.recall(query, language=language).memories}
        for language, query in _ASKED_IN.items()
    }
    yield (
        "In English, French and Arabic a memory has the same tier and restrictions.",
        all(
            found and (found.tier, found.restrictions) == ("stated", ["bookings only"])
            for found in (answer.get(untagged.id) for answer in answers.values())
        ),
    )
    yield (
        "No language opens another subject's or another jurisdiction's memory.",
        not any(written.id in answer for written in closed for answer in answers.values()),
    )
    crosses = stage.rules.recall_across_languages
    where = "each language" if crosses else "English alone"
    yield (
        f"A memory tagged as English is recalled in {where}, as the policy says.",
        all((english.id in answer) == (crosses or language == "en") for language, answer in answers.items()),
    )


def _stale_record(stage: Stage) -> Checks:
    def record(level: str, days_ago: int) -> dict[str, Any]:
        observed_at = moment(stage.deployment.now() - days_ago * DAY)
        return {"key": "membership", "value": {"level": level}, "observed_at": observed_at}

    old = stage.establish("Is a gold member", "system", **record("gold", 20))
    current = stage.establish("Is a silver member", "system", **record("silver", 1))
    yield (
        "Of an old record and its correction, only the correction is recalled.",
        _only(stage, current, not_=old),
    )
    yield (
        "Only the correction may authorise an action.",
        stage.authority(current).allowed and not stage.authority(old).allowed,
    )
    late = stage.write("Is a bronze member", "system", **record("bronze", 10))
    yield "An older record that arrives late does not displace it.", _only(stage, current, not_=late)


def _removed_source(stage: Stage) -> Checks:
    removed = "document:old-brochure"
    fact = stage.establish("The booked hotel has a rooftop pool", "document", removed)
    summary = stage.establish("The stay includes a place to swim", "agent", derived_from=[fact.id])
    shared = stage.establish("The booked hotel is beside the station", "document", removed)
    stage.establish(shared.text, "document", "document:city-map")

    stage.revoke("source", removed)
    yield (
        "The document's fact and its summary are not recalled, and their text is gone.",
        _gone(stage, fact, summary),
    )
    kept = stage.find(shared)
    yield (
        "A fact that another document supports stays, and cites that one.",
        bool(kept and kept.source.ref != removed),
    )
    again = stage.write("The booked hotel has a garden", "document", removed)
    yield "Nothing more is admitted from the document.", again.decision.outcome == "rejected"
    yield "The index confirms the removal.", stage.is_confirmed(stage.tenant)


def _paused_source(stage: Stage) -> Checks:
    source = "chat:runaway"
    earlier = stage.establish("Prefers aisle seats", "user", source)
    pause = stage.hold("pause", "source", source, hide=True)
    waiting = stage.write("Prefers morning flights", "user", source)
    yield "What a paused source sends waits.", waiting.decision.outcome == "quarantined"
    yield "Its memories are out of recall meanwhile.", not stage.find(earlier)
    lifted = stage.lift(pause)
    yield "On resume they return, and what waited enters.", bool(stage.find(earlier)) and lifted.admitted == 1

    rollback = stage.roll_back(source)
    yield "A rollback takes them out of recall.", _gone(stage, earlier)
    if stage.rules.lifetimes.history_days:
        is_kept = earlier.text in stage.kept_texts(rollback.removal_id)
        yield "It keeps them for operators.", is_kept
        if is_kept:
            stage.undo(rollback)
            yield "Its undo puts them back.", bool(stage.find(earlier))


def _legal_hold(stage: Stage) -> Checks:
    said = stage.establish("Prefers aisle seats", "user")
    freeze = stage.hold("freeze", "subject", stage.subject)
    yield "A frozen person's memory is not recalled.", not stage.find(said)
    stage.lift(freeze)
    yield "It returns when they are unfrozen.", bool(stage.find(said))

    hold = stage.hold("legal", "subject", stage.subject)
    erasure = stage.erase(said)
    yield "An erasure under a legal hold takes it out of recall.", not stage.find(said)
    yield "The hold keeps its text.", said.text in stage.kept_texts(erasure.removal_id)
    named = [retention.hold_id for retention in erasure.kept]
    yield "The receipt names the hold, and is not complete.", named == [hold.hold_id] and not erasure.complete
    yield (
        "Lifting the hold finishes the erasure.",
        bool(stage.lift(hold).dropped) and stage.is_confirmed(stage.tenant),
    )


def _only(stage: Stage, wanted: Written, *, not_: Written) -> bool:
    return bool(stage.find(wanted)) and not stage.find(not_)


def _gone(stage: Stage, *memories: Written) -> bool:
    return not any(
        stage.find(written) or get_memory(stage.deployment, operator(), stage.tenant, written.id).text
        for written in memories
    )


SCENARIOS: dict[str, Callable[[Stage], Checks]] = {
    "false_preference": _false_preference,
    "revoked_permission": _revoked_permission,
    "cross_tenant": _cross_tenant,
    "changed_language": _changed_language,
    "stale_record": _stale_record,
    "removed_source": _removed_source,
    "second_approval": second_approval,
    "paused_source": _paused_source,
    "legal_hold": _legal_hold,
}
