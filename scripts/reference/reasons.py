"""Every reason code, by family."""

import re
from collections import defaultdict

from memvet.schemas.reasons import RULES
from scripts.reference.markdown import blocks, document, literal, prose, table

_OPENING = """
A decision gives its reasons, each as a `code` and a `message` that says what to do instead. Look a code up here.

```json
{"outcome": "rejected", "reasons": [{"code": "invalid.json", "message": "The JSON is broken. Correct it."}]}
```

A program should read the code, or its family before the dot: messages may be reworded, and codes may be added. A
reason whose outcome is `admitted` is only a remark. Where the last column says so, `outcomes` in
[the policy](policy.md) can give the code another outcome.
"""


def page() -> str:
    families = defaultdict(list)
    for code, rule in RULES.items():
        message = prose(re.sub("{[a-z]+}", "…", rule.message))
        families[code.partition(".")[0]].append((literal(code), rule.outcome, message, "yes" * rule.tunable))
    return document(
        "Reason codes",
        _OPENING,
        "the gate's rules",
        *(
            blocks(f"## {family}", table(("code", "outcome", "message", "can be changed"), rows))
            for family, rows in sorted(families.items())
        ),
    )
