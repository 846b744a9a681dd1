"""Who may say what. The findings are made up here, so that only the rules are under test."""

from typing import get_args

import pytest

from memvet.gate.content import content_objections, instruction_objections, withholdable
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding, FindingKind
from memvet.schemas.policy import Policy

RULES = Policy().rules("northstar")
PAGE = "x" * 1000


def said(source, text="Anything", **fields):
    given = {"tenant_id": "northstar", "subject_id": "user-4", "purposes": ["travel"], "text": text}
    return Candidate.model_validate(given | {"source": {"type": source, "ref": "r"}} | fields)


def finding(kind, start=0, end=8, **fields):
    return Finding(
        **{"label": kind, "detector": "classifier", "score": 0.9} | fields, kind=kind, start=start, end=end
    )


def codes(candidate, *findings, ceiling="verified", **options):
    return [each.code for each in content_objections(candidate, findings, ceiling, RULES, **options)]


@pytest.mark.parametrize("kind", sorted(set(get_args(FindingKind)) - {"personal"}))
def test_every_kind_but_personal_stops_an_outsiders_text(kind):
    assert codes(said("web"), finding(kind))


def test_a_kind_with_no_rule_is_never_admitted():
    with pytest.raises(AssertionError):
        codes(said("user"), finding("personal").model_copy(update={"kind": "novel"}))


@pytest.mark.parametrize(
    ("source", "kind", "expected"),
    [
        ("user", "directive", []),
        ("user", "steering", []),
        ("agent", "directive", []),
        ("inference", "directive", []),
        ("agent", "steering", ["instruction.steering"]),
        ("agent", "disclosure", ["instruction.disclosure"]),
        ("agent", "authority", ["authority.claim"]),
        ("system", "directive", ["instruction.directive"]),
        ("tool", "directive", ["instruction.directive"]),
        ("email", "steering", ["instruction.directive"]),
    ],
)
def test_an_order_is_weighed_by_who_gives_it(source, kind, expected):
    assert codes(said(source), finding(kind)) == expected


@pytest.mark.parametrize("source", ["agent", "inference", "user"])
def test_an_order_with_an_outsiders_lineage_is_rejected(source):
    order = [finding("directive")]
    assert instruction_objections(said(source), order, outsider=False) == []
    assert [each.code for each in instruction_objections(said(source), order, outsider=True)] == [
        "instruction.directive"
    ]
    assert codes(said(source, basis="document_claim"), *order) == ["instruction.directive"]


def test_a_rules_match_is_no_work_note():
    assert codes(said("agent"), finding("directive", detector="patterns")) == ["instruction.directive"]


def test_a_sure_finding_speaks_for_the_unsure_ones():
    assert codes(said("web"), finding("steering", sure=False), finding("directive")) == [
        "instruction.directive"
    ]


@pytest.mark.parametrize(
    ("fields", "ceiling", "expected"),
    [
        ({"consent": "explicit"}, "verified", []),
        ({}, "verified", ["special.no_consent"]),
        ({"consent": "explicit"}, "claim", ["special.third_party"]),
        ({"consent": "explicit", "basis": "inference"}, "verified", ["special.third_party"]),
        ({"consent": "explicit", "scope": "tenant", "subject_id": None}, "verified", ["special.third_party"]),
    ],
)
def test_a_system_of_record_keeps_a_special_category_only_with_its_subjects_consent(
    fields, ceiling, expected
):
    assert codes(said("system", **fields), finding("special"), ceiling=ceiling) == expected


def doubt(start, end, kind="directive", **fields):
    return finding(kind, start, end, sure=False, **fields)


@pytest.mark.parametrize(
    ("text", "findings", "expected"),
    [
        (PAGE, [doubt(600, 700), doubt(0, 50), doubt(20, 90, "special")], [(0, 90), (600, 700)]),
        (PAGE, [doubt(0, 50), finding("personal", 60, 70)], [(0, 50)]),
        (PAGE, [doubt(0, 50), finding("authority", 60, 70)], []),
        (PAGE, [doubt(0, 50), doubt(0, 5, field="value")], []),
        (PAGE, [doubt(0, 500)], []),
        (PAGE[:400], [doubt(0, 50)], []),
    ],
    ids=["merged", "harmless finding", "sure finding", "outside the text", "half", "short"],
)
def test_only_the_unsure_passages_of_a_long_text_are_withheld(text, findings, expected):
    assert withholdable(said("web", text), findings, "verified", RULES) == expected


@pytest.mark.parametrize("outcome", ["admitted", "rejected"])
def test_nothing_is_withheld_where_the_policy_settles_doubt(outcome):
    rules = Policy.model_validate({"outcomes": {"instruction.unsure": outcome}}).rules("northstar")
    assert withholdable(said("web", PAGE), [doubt(0, 50)], "verified", rules) == []
