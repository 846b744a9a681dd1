"""A person's export as one page. It is made from the JSON Lines, so it has what they have and no more."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import partial
from typing import Any

from fastapi import Response

from memvet.errors import InvalidInput
from memvet.schemas.proof import ReadableExport, ReadableRequest
from memvet.schemas.vocabulary import primary_language
from memvet.services.custody.export import export_lines
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.web.console.visit import Visit, templates
from memvet.web.console.words import LOCALES, words_in

# Pseudonyms tell a person nothing. The others name staff, or count other people's memories.
_UNSHOWN = {"type", "marks", "mark"}
_NOT_THEIRS = {"removal": {"actor", "memories", "first_received_at"}, "hold": {"actor"}}


def export_readable(
    deployment: Deployment, principal: Principal, tenant: str, request: ReadableRequest
) -> ReadableExport:
    language = primary_language(request.language)
    if language not in (None, *LOCALES):
        raise InvalidInput(f"language: choose one of {', '.join(LOCALES)}.")
    export = export_lines(deployment, principal, tenant, request.subject_id, everything=request.all)
    sections: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in export:
        hidden = _UNSHOWN | _NOT_THEIRS.get(line["type"], set())
        sections[line["type"]].append({name: part for name, part in line.items() if name not in hidden})
    spoken = Counter(primary_language(memory["language"]) for memory in sections["memory"])
    words = words_in(language or max(LOCALES, key=lambda name: spoken[name]))
    rules = deployment.policy().rules(tenant)
    html = templates.get_template("readable.html").render(
        t=words.say,
        words=words,
        header=sections["memvet-export"][0],
        sections=sections,
        purpose_name=partial(words.purpose, rules=rules),
        # A confirmation becomes a memory's source, and its date is that of the first write.
        first_sources={
            line["id"]: (line["provenance"] or {}).get("source")
            for line in sections["decision"]
            if line["supports"]
        },
        texts={memory["id"]: (memory["content"] or {}).get("text") for memory in sections["memory"]},
        when=lambda text: f"{words.time(datetime.fromisoformat(text))} UTC",
    )
    return ReadableExport(
        language=words.language, counts=sections["end"][0]["counts"], left_out=export.left_out, html=html
    )


def download_readable(visit: Visit, principal: Principal, tenant: str, request: ReadableRequest) -> Response:
    page = export_readable(visit.deployment, principal, tenant, request)
    return visit.download(f"memvet-export-{request.subject_id}.html", "text/html", [page.html])
