"""The last of the content rules, which need the stamp: an outsider's lineage, and passages that wait for review."""

from collections.abc import Sequence

from memvet.gate import content
from memvet.gate.outcome import strictest, tuned
from memvet.gate.plan import Facts, Plan
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import WITHHELD, Objection, objection
from memvet.schemas.vocabulary import SENSITIVITIES

OMISSION = "[passage withheld]"

_OF_PASSAGES = ("instruction.", "special.", "authority.unsure", "provenance.maybe_tool_error")


def find_doubtful_passages(facts: Facts, plan: Plan) -> None:
    """Put into the plan the passages that could wait while the rest is admitted."""
    is_masked = any(content.maskable(finding, facts.rules) for finding in facts.findings)
    # What has been admitted before is held whole, which the journal can repeat after a restore.
    if facts.findings and facts.may_withhold and not (is_masked or facts.earlier):
        plan.withheld = content.withholdable(
            plan.candidate,
            facts.findings,
            facts.submission.ceiling,
            facts.rules,
            outsider=plan.stamp.outsider,
        )


def conclude(facts: Facts, plan: Plan, screened: Sequence[Objection]) -> list[Objection]:
    """Give every stage's objections, as the policy tunes them. Passages are withheld only if that admits it."""
    of_content = with_lineage(
        screened, plan.candidate, facts.findings, facts.rules, outsider=plan.stamp.outsider
    )
    of_ledger = tuned(plan.objections, facts.rules)
    rest = [reason for reason in of_content if not is_a_doubt(reason)]
    if not plan.withheld or strictest([*rest, *of_ledger]) != "admitted":
        plan.withheld = []
        return [*of_content, *of_ledger]
    if plan.twin and OMISSION not in (facts.lookups.content(plan.twin)["text"] or ""):
        return [*rest, *of_ledger]  # It only echoes a memory that is whole.
    kept = [
        finding
        for finding in facts.findings
        if finding.field != "text"
        or not any(start <= finding.start and finding.end <= end for start, end in plan.withheld)
    ]
    inherited = (parent.sensitivity for parent in facts.parents.values())
    plan.stamp.sensitivity = max([content.sensitivity_of(kept), *inherited], key=SENSITIVITIES.index)
    doubts = ", ".join(dict.fromkeys(reason.code for reason in of_content if reason not in rest))
    return [objection(WITHHELD, doubts=doubts), *rest, *of_ledger]


def with_lineage(
    screened: Sequence[Objection],
    candidate: Candidate,
    findings: Sequence[Finding],
    rules: Rules,
    *,
    outsider: bool,
) -> list[Objection]:
    """Give the screen's objections and those that lineage adds, as the policy tunes them."""
    lineage = content.instruction_objections(candidate, findings, outsider=outsider)
    return tuned(list(dict.fromkeys([*screened, *lineage])), rules)


def without_passages(text: str | None, spans: Sequence[tuple[int, int]]) -> str | None:
    for start, end in reversed(spans):
        text = text and text[:start] + OMISSION + text[end:]
    return text


def is_a_doubt(reason: Objection) -> bool:
    """Whether it holds a candidate for something found in a passage, and not for what the candidate is."""
    return reason.outcome == "quarantined" and reason.code.startswith(_OF_PASSAGES)
