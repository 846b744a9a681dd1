"""Every key of the policy file."""

from itertools import groupby

from memvet.schemas.policy import Policy
from scripts.reference.json_schema import COLUMNS, key_rows
from scripts.reference.markdown import blocks, document, table

_OPENING = """
These are the keys of the policy file, which sets every lifetime and limit. A key that you leave out keeps its
default. [The policy guide](../guides/policy.md) shows how to try a file and activate it.

```yaml
lifetimes: {claim_days: 14}
purposes:
  support: {owner: Customer care, lawful_basis: contract, retention_days: 90}
tenants:
  clinic: {special_roles: [clinician]}
```

Below, `NAME` stands for a name of your choice, and `[]` for an entry of a list. An editor can check the file against
`schemas/policy.json`.

The file is YAML of at most 4 MiB, with its aliases written out. `NO` and `2026-03-01` are text, and `030` is thirty.
An empty file, a key that stands twice and a key with no value are errors. `{}` stands for the defaults, and `null`
lifts a restriction.
"""
# These hold keys that the page gives elsewhere.
_NOT_EXPANDED = ("tenants", "category_overrides", "kinds", "categories")


def page() -> str:
    schema = Policy.model_json_schema()
    single, sections = [], []
    for key, group in groupby(key_rows(schema, schema["$defs"]), _top_key):
        head, *nested = group
        if nested and key not in _NOT_EXPANDED:
            sections.append(blocks(f"## {key}", head[-1], table(("key", *COLUMNS), nested)))
        else:
            single.append(head)
    return document(
        "Policy keys",
        _OPENING,
        "the policy's model",
        "## Rules and overrides",
        table(("key", *COLUMNS), single),
        *sections,
    )


def _top_key(row: list[str]) -> str:
    return row[0].strip("`").partition(".")[0]
