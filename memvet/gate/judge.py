"""The trust stage: what a stamped candidate may do to the memories that are already there."""

from memvet.gate import content
from memvet.gate.conflicts import find_rivals
from memvet.gate.plan import Facts, Plan
from memvet.gate.repeats import find_repeat
from memvet.gate.targets import change_objections, find_target
from memvet.records import MemoryRecord
from memvet.schemas.reasons import CONTESTED_TARGET, FIRST_WRITE, objection
from memvet.schemas.writer import SUBJECT


def weigh_trust(facts: Facts, plan: Plan) -> None:
    """Add to the plan what the candidate repeats, replaces or contradicts, and what stands in the way."""
    candidate, submission = facts.candidate, facts.submission
    if plan.withheld:  # Its reading is of words that are not admitted.
        plan.keys = plan.keys._replace(reading=None, topic=None)
    if candidate.target:
        find_target(facts, plan)
    if plan.key != candidate.key:
        plan.objections += content.limit_objections(candidate, plan.key, submission.ceiling, facts.rules)
    if candidate.writes_content:
        find_repeat(facts, plan)
        if not plan.twin:
            find_rivals(facts, plan)
    for memory in plan.changed:
        its_writer = facts.lookups.writer_of(memory)
        plan.objections += change_objections(candidate.op, plan.stamp, submission.writer, memory, its_writer)
    if submission.writer != SUBJECT.name and any(map(facts.lookups.is_contested, _at_stake(facts, plan))):
        plan.objections.append(objection(CONTESTED_TARGET))
    # A subject corrects the words, and may not know that programs read a value beside them.
    is_words_alone = submission.writer == SUBJECT.name and candidate.value is None
    if is_words_alone and any(facts.lookups.content(memory)["value"] is not None for memory in plan.changed):
        plan.objections.append(objection("conflict.value_dropped"))
    if facts.is_id_taken:
        plan.objections.append(objection("invalid.id_reused"))
    if not all(facts.answers):  # It waits unless the subject has given one answer for all its purposes.
        plan.objections.append(
            objection("auth.subject_refused" if set(facts.answers) == {False} else FIRST_WRITE)
        )


def _at_stake(facts: Facts, plan: Plan) -> list[MemoryRecord]:
    """The memories that it would change, or whose words it would put back in recall."""
    if plan.twin:
        return plan.changed if plan.twin is facts.earlier else [*plan.changed, plan.twin]
    # A bare value, such as "yes", says something else under another key.
    is_wordy = " " in (plan.candidate.text or "")
    copies = facts.lookups.suspended_copies(plan.keys)
    return [*plan.changed, *(copy for copy in copies if is_wordy or copy.slot == plan.slot)]
