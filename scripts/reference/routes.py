"""Every route of the HTTP API, from its OpenAPI document."""

from collections import defaultdict
from functools import partial

from memvet.web.errors import DOCUMENTED
from memvet.web.routes import monitoring
from scripts.reference.fields import link
from scripts.reference.json_schema import COLUMNS, Schema, row, type_of
from scripts.reference.markdown import anchor, blocks, document, literal, prose, series, table
from scripts.reference.openapi import OPENAPI, TITLES

_OPENING = """
These are the routes of `memvet serve`, with who may call each, what it takes and what it answers.
[Calling the API](../guides/http.md) explains tokens, paging and errors, and `schemas/openapi.json` is the same
contract for programs.

```console
$ curl "http://127.0.0.1:8470/v1/tenants/northstar/queue?limit=10" -H "Authorization: Bearer $TOKEN"
```

In an address, `…` stands for `/v1/tenants/{tenant}`, and a name in braces for the id of such a record. Keys, backups,
`import`, `replay`, `sweep` and `reindex` need the stores themselves, so they have a command and no route.
"""
_link = partial(link, page="fields.md")


def page() -> str:
    tags: dict[str, dict[str, Schema]] = defaultdict(dict)
    for path, operations in OPENAPI["paths"].items():
        for method, operation in operations.items():
            address = path.replace("/v1/tenants/{tenant}", "…")
            tags[operation["tags"][0]][f"{method.upper()} {address}"] = operation
    probes = ((literal(f"GET {route.path}"), prose(route.description)) for route in monitoring.router.routes)
    return document(
        "Routes",
        _OPENING,
        "the routes' declarations",
        "\n".join(f"- [{TITLES[tag]}]({anchor(TITLES[tag])})" for tag in tags),
        *(blocks(f"## {TITLES[tag]}", *map(_section, routes.items())) for tag, routes in tags.items()),
        "## Monitoring",
        table(("route", "answer"), probes),
        "## Error statuses",
        f"Any route under `/v1` may answer with a {_link('Failure')}.",
        table(
            ("status", "meaning"),
            ((str(status), answer["description"]) for status, answer in DOCUMENTED.items()),
        ),
        "An unknown address gets 404 in the same form, a wrong method 405, and a fault in memvet 500.",
    )


def _section(route: tuple[str, Schema]) -> str:
    name, operation = route
    needs = [f"all {what}s" for what in ("purpose", "tenant") if operation[f"x-needs-every-{what}"]]
    facts = [
        f"Roles: {series(operation['x-roles'], 'or')}{f', with a token for {series(needs)}' if needs else ''}."
    ]
    if body := operation.get("requestBody"):
        facts.append(f"Body: {_content(body)}.")
    for status, answer in operation["responses"].items():
        if status < "400":
            remark = "" if answer["description"] == "Successful Response" else prose(answer["description"])
            facts.append(f"Answer {status}: {_content(answer)}. {remark}".strip())
    parameters = (
        row(given["name"], given["schema"], _link, is_required=given["required"])
        for given in operation.get("parameters", ())
        if given["in"] != "path"
    )
    return blocks(
        f"### `{name}`",
        prose(operation.get("description")),
        "\n".join(f"- {fact}" for fact in facts),
        table(("parameter", *COLUMNS), parameters),
    )


def _content(message: Schema) -> str:
    for media_type, content in message.get("content", {}).items():
        return type_of(content["schema"], _link) if content.get("schema") else literal(media_type)
    return "no body"
