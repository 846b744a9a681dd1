"""The use cases as the operator, or the subject, calls them: for tests that are not about who may."""

from memvet.client.fields import checked
from memvet.records import MemoryRecord, Submission
from memvet.schemas.listing import Period
from memvet.schemas.removal import ErasureRequest, RemovalRequest, RevocationRequest, RollbackRequest
from memvet.schemas.review import MarkRequest, PromotionRequest, Reasoned, ReleaseRequest
from memvet.services.access import tokens
from memvet.services.custody import export
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.views import case_view, memory_views
from memvet.services.recall import actions, search
from memvet.services.removal import erase, receipts
from memvet.services.removal import revoke as revoking
from memvet.services.reports import assurance, audit, memories
from memvet.services.reports import overview as summary
from memvet.services.reports import trace as tracing
from memvet.services.review import promote as promoting
from memvet.services.review import queue, settle
from memvet.services.runtime.principal import Principal, operator
from memvet.services.subjects import contests, deletion, statements


def _as_operator(use_case):
    def call(deployment, *arguments, actor="operator", **options):
        return use_case(deployment, operator(actor), *arguments, **options)

    return call


def _as_subject(use_case):
    def call(deployment, tenant, subject_id, *arguments):
        bounds = {"tenants": [tenant], "purposes": ["*"], "subject_id": subject_id}
        return use_case(
            deployment, Principal(token_id="", name="subject", role="subject", **bounds), *arguments
        )

    return call


def _signed(use_case, model, *positional, **options):
    """The last argument is a signoff. `positional` names the request's fields that come just before it."""

    def call(deployment, *arguments, **fields):
        *arguments, signoff = arguments
        fields |= {name: arguments.pop() for name in reversed(positional)}
        request = checked(model, reason=signoff.reason, **fields)
        return use_case(deployment, operator(signoff.actor), *arguments, request, **options)

    return call


revoke = _signed(revoking.revoke, RevocationRequest, "kind", "name")
roll_back = _signed(revoking.roll_back, RollbackRequest)
erase_subject = _signed(erase.erase_subject, ErasureRequest, "subject_id")
erase_memory = _signed(erase.erase_memory, RemovalRequest)
release = _signed(settle.release, ReleaseRequest)
reject = _signed(settle.reject, Reasoned)
reject_named = _signed(settle.reject, Reasoned, by_any_id=True)
promote = _signed(promoting.promote, PromotionRequest)
mark_mistaken = _signed(queue.mark_mistaken, MarkRequest)

recall = _as_operator(search.recall)
may_authorize = _as_operator(search.may_authorize)
record_action = _as_operator(actions.record_action)
get_receipt = _as_operator(actions.get_receipt)
list_queue = _as_operator(queue.list_queue)
list_rejections = _as_operator(queue.list_rejections)
get_item = _as_operator(queue.get_item)
find_decision = _as_operator(queue.find_decision)
list_memories = _as_operator(memories.list_memories)
trace = _as_operator(tracing.trace)
list_removals = _as_operator(receipts.list_removals)
get_removal = _as_operator(receipts.get_removal)
list_entries = _as_operator(audit.list_entries)
take_checkpoint = _as_operator(audit.take_checkpoint)
verify = _as_operator(audit.verify)
overview = _as_operator(summary.overview)
suspects = _as_operator(summary.suspects)
count_waiting = _as_operator(summary.count_waiting)
export_lines = _as_operator(export.export_lines)
revoke_token = _as_operator(tokens.revoke_token)

bring_back = _as_subject(statements.bring_back)
confirm = _as_subject(statements.confirm)
correct = _as_subject(statements.correct)
contest = _as_subject(contests.contest)
delete = _as_subject(deletion.delete)


def build_report(deployment, tenant, since=None, until=None):
    return assurance.build_report(deployment, operator(), tenant, Period(since=since, until=until))


def get_memory(deployment, tenant, memory_id):
    """Look without leaving a viewing in the audit log."""
    with deployment.read() as tx:
        return memory_views(tx, [owned(tx, MemoryRecord, tenant, memory_id)])[0]


def get_case(deployment, tenant, decision_id):
    with deployment.read() as tx:
        return case_view(tx, owned(tx, Submission, tenant, decision_id))
