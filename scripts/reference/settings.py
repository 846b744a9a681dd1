"""Every environment variable, and the identity provider's file."""

from collections import defaultdict
from statistics import mode
from typing import Any

from memvet.cli.options import Kafka, Stores
from memvet.cli.serve import Listening
from memvet.schemas.identity_provider import ProviderSettings
from memvet.schemas.settings import DEFAULT_MODEL, DEFAULT_RERANKER, SMALL_MODEL, SMALL_RERANKER
from scripts.reference.flags import PROGRAM, commands_under, default, flags_of
from scripts.reference.json_schema import COLUMNS, key_rows
from scripts.reference.markdown import anchor, blocks, document, literal, prose, table

_OPENING = """
These variables say where a deployment keeps its data and how it is reached. Each stands for a flag of the
[commands](commands.md), and the flag wins. Give secrets as variables, since other users of a machine can see a
command line.

```console
$ export MEMVET_DATA=/var/lib/memvet MEMVET_POLICY=/etc/memvet/policy.yaml
$ memvet doctor
```

What the gate admits, and for how long, is set in [the policy file](policy.md).
"""
_MODELS = f"""
## Models

| variable | default, under Apache-2.0 | smaller, for English only |
| --- | --- | --- |
| `MEMVET_MODEL` | `{DEFAULT_MODEL}` | `{SMALL_MODEL}` |
| `MEMVET_RERANKER` | `{DEFAULT_RERANKER}` | `{SMALL_RERANKER}` |

All four are pinned to a revision, and download when first used. A store keeps the model that built its index until
`memvet reindex --model NAME`. The default was trained on English, French, Spanish, Portuguese, Italian, German, Dutch,
Czech, Arabic, Chinese, Japanese and Korean. In other languages, words count for more in the ranking.

Another model is a hub name, `NAME@REVISION` or a folder. It needs `tokenizer.json`, and an ONNX file or the safetensors
of a BERT or RoBERTa model. Its pooling and prefixes come from its sentence-transformers files. Safetensors are
converted to int8 once, into `HF_ASSETS_CACHE`, by default `assets` in `HF_HOME`. A model is known by the digest of its
published files, so hosts that convert it apart agree.
"""
_GROUPS = {"Stores": Stores, "Kafka": Kafka, "The server": Listening}
_COLUMNS = ("variable", "flag", "default", "meaning")


def page() -> str:
    uses: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, command in commands_under("memvet", PROGRAM):
        for flag in command.params:
            if flag.envvar:
                uses[flag.envvar][name] = flag
    groups = {title: [flag for flag in flags_of(group) if flag.envvar] for title, group in _GROUPS.items()}
    grouped = {flag.envvar for flags in groups.values() for flag in flags}
    provider = ProviderSettings.model_json_schema()
    return document(
        "Settings",
        _OPENING,
        "the flags' help",
        *(blocks(f"## {title}", table(_COLUMNS, map(_row, flags))) for title, flags in groups.items()),
        "## Other variables",
        table((*_COLUMNS, "read by"), (_with_readers(uses[name]) for name in sorted(uses.keys() - grouped))),
        _MODELS,
        "## The identity provider's file",
        "`MEMVET_OIDC` names a YAML file with these keys.",
        table(("key", *COLUMNS), key_rows(provider, provider["$defs"])),
    )


def _row(flag: Any) -> list[str]:
    return [literal(flag.envvar), literal(flag.opts[0]), default(flag), prose(flag.help)]


def _with_readers(flags: dict[str, Any]) -> list[str]:
    readers = ", ".join(f"[`{name}`](commands.md{anchor(name)})" for name in flags)
    usual = mode(tuple(_row(flag)) for flag in flags.values())
    return [*usual, readers if len(flags) <= 3 else "every command with that flag"]
