"""Every event of the audit log."""

from memvet.services.reports.audit import EVENTS
from scripts.reference.markdown import document, literal, prose, table

_OPENING = """
Each entry of [the audit log](../guides/assurance.md) names one of these events.

```console
$ memvet audit log --tenant northstar --event recalled --since 2026-01-01
```

Each tenant has a chain of entries. Events that concern no one tenant, such as sign-ins and changes to tokens, writers,
policies and keys, are on the deployment's own chain, which the command prints when it is given no `--tenant`. An
entry holds no candidate or subject id, and the keys of its `details` may change.
"""


def page() -> str:
    rows = ((literal(event), prose(meaning)) for event, meaning in EVENTS.items())
    return document("Audit events", _OPENING, "the log's list of events", table(("event", "records"), rows))
