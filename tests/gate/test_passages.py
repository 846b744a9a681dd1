import pytest

from memvet.gate.content import content_objections
from memvet.gate.outcome import strictest
from memvet.gate.passages import conclude, find_doubtful_passages, without_passages
from memvet.gate.provenance import stamp_provenance
from memvet.schemas.reasons import objection
from tests.gate.facts import NOW, codes, facts, finding, memory

LONG = "x" * 401
DOUBT = finding("directive", 10, 30, sure=False)
HEALTH = finding("special", 100, 120, sure=False)
WITHHELD, UNSURE, DISCLOSURE = "gate.passage_withheld", "instruction.unsure", "instruction.disclosure"


def concluded(findings, *parents, **fields):
    """Give the plan and the reasons for a long web page, but for `fields`."""
    usual = {"source": "web", "text": LONG, "derived_from": [parent.id for parent in parents]}
    given = facts(*parents, findings=findings, **usual | fields)
    plan = stamp_provenance(given)
    find_doubtful_passages(given, plan)
    screened = content_objections(given.candidate, findings, given.submission.ceiling, given.rules)
    return plan, conclude(given, plan, screened)


@pytest.mark.parametrize(
    ("findings", "fields", "spans", "expected"),
    [
        ([], {}, [], []),
        ([DOUBT], {}, [(10, 30)], [WITHHELD]),
        ([HEALTH, DOUBT], {}, [(10, 30), (100, 120)], [WITHHELD]),
        ([finding("authority", 0, 200, sure=False)], {}, [(0, 200)], [WITHHELD]),
        ([finding("tool_error", 0, 9, sure=False)], {}, [(0, 9)], [WITHHELD]),
        ([DOUBT], {"source": "system", "ceiling": "claim"}, [(10, 30)], [WITHHELD, "provenance.ceiling"]),
        ([DOUBT], {"policy": {"outcomes": {UNSURE: "admitted"}}}, [], [UNSURE]),
    ],
)
def test_a_long_text_is_admitted_without_its_passages_in_doubt(findings, fields, spans, expected):
    plan, reasons = concluded(findings, **fields)
    assert (strictest(reasons), plan.withheld, codes(reasons)) == ("admitted", spans, expected)


@pytest.mark.parametrize(
    ("findings", "fields", "outcome", "expected"),
    [
        ([DOUBT], {"text": LONG[:-1]}, "quarantined", [UNSURE]),
        ([finding("directive", 0, 201, sure=False)], {}, "quarantined", [UNSURE]),
        ([DOUBT, finding("directive", 50, 60)], {}, "rejected", ["instruction.directive"]),
        ([DOUBT], {"policy": {"outcomes": {UNSURE: "rejected"}}}, "rejected", [UNSURE]),
        ([DOUBT], {"kind": "procedural"}, "quarantined", ["gate.procedural", UNSURE]),
        ([DOUBT], {"follows_revoked_recall": True}, "quarantined", ["gate.after_revoked_recall", UNSURE]),
        ([DOUBT], {"expires_at": NOW}, "rejected", [UNSURE, "invalid.expired"]),
        ([DOUBT], {"may_withhold": False}, "quarantined", [UNSURE]),
        ([DOUBT], {"earlier": memory()}, "quarantined", [UNSURE]),
        (
            [DOUBT, finding("secret")],
            {"policy": {"secrets": "mask"}},
            "quarantined",
            [UNSURE, "secret.masked"],
        ),
    ],
)
def test_it_is_judged_whole_when_withholding_would_not_admit_it(findings, fields, outcome, expected):
    plan, reasons = concluded(findings, **fields)
    assert (strictest(reasons), plan.withheld, codes(reasons)) == (outcome, [], expected)


def test_the_remark_names_the_doubts_and_no_other_reason():
    _, reasons = concluded(
        [DOUBT, HEALTH, finding("disclosure")], policy={"outcomes": {DISCLOSURE: "admitted"}}
    )
    assert reasons[0] == objection(WITHHELD, doubts="instruction.unsure, special.unsure")
    assert codes(reasons[1:]) == [DISCLOSURE]


@pytest.mark.parametrize(
    ("order", "outsider", "expected"),
    [
        (finding("directive"), False, []),
        (finding("directive"), True, ["instruction.directive"]),
        (DOUBT, False, []),
        (DOUBT, True, [WITHHELD]),
    ],
)
def test_an_agents_note_is_an_outsiders_order_if_a_parent_is_an_outsiders(order, outsider, expected):
    _, reasons = concluded([order], memory(outsider=outsider), source="agent")
    assert codes(reasons) == expected


@pytest.mark.parametrize(
    ("others", "parents", "sensitivity"),
    [
        ([], [], "none"),
        ([finding("personal", 100, 120)], [], "none"),
        ([finding("personal", 100, 121)], [], "personal"),
        ([finding("personal", 99, 120)], [], "personal"),
        ([finding("personal", 100, 120, field="value")], [], "personal"),
        ([], [memory(sensitivity="special")], "special"),
    ],
)
def test_a_withheld_passage_adds_nothing_to_the_sensitivity(others, parents, sensitivity):
    plan, _ = concluded([DOUBT, HEALTH, *others], *parents)
    assert (plan.withheld, plan.stamp.sensitivity) == ([(10, 30), (100, 120)], sensitivity)


@pytest.mark.parametrize(
    ("text", "spans", "kept"),
    [
        (None, [], None),
        ("A. B. C.", [], "A. B. C."),
        ("A. B. C.", [(0, 2), (6, 8)], "[passage withheld] B. [passage withheld]"),
    ],
)
def test_a_marker_stands_for_each_withheld_passage(text, spans, kept):
    assert without_passages(text, spans) == kept
