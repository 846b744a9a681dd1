"""Every command and flag, by job."""

from collections.abc import Iterator
from typing import Any

from memvet.cli.account import Account
from memvet.cli.jobs import JOBS
from memvet.cli.options import Kafka, Signing, Stores
from scripts.reference.flags import PROGRAM, commands_under, default, flags_of, spelling
from scripts.reference.markdown import anchor, blocks, document, literal, prose, series, table

_OPENING = """
Look up any command or flag here. `memvet COMMAND --help` gives the same text, and `memvet --version` the version.

```console
$ memvet recall "seat" --tenant northstar --subject user-4 --purpose flight_search --json
```

The exit status is 0 when the work is done, even if the gate rejected a candidate; 1 when it failed; and 2 for
wrong usage.
"""
_SHARED = {
    "Store flags": flags_of(Stores),
    "Kafka flags": flags_of(Kafka),
    "Account flags": flags_of(Account),
    "Sign-off flags": flags_of(Signing),
}
_NOTES = {
    "Account flags": "A command that does not take these ignores their variables, and opens the stores itself.",
    "Sign-off flags": "Both are required, except in a dry run and for `replay`, `rescan` and `policy activate`. "
    "A token's name stands in for `--actor`.",
}
_EVERYDAY = ("--dry-run", "--json")


def page() -> str:
    everyday = [flag for flag in PROGRAM.commands["admit"].params if flag.opts[0] in _EVERYDAY]
    return document(
        "Commands",
        _OPENING,
        "the commands' help",
        table(
            ("job", "commands"),
            (
                (f"[{job}]({anchor(job)})", ", ".join(f"[`{name}`](#memvet-{name})" for name in names))
                for job, names in JOBS.items()
            ),
        ),
        "## Shared flags",
        "Each command below says which of these it takes. Most can be given as [variables](settings.md) too.",
        _table(everyday),
        *(blocks(f"### {title}", _NOTES.get(title, ""), _table(flags)) for title, flags in _SHARED.items()),
        *(blocks(f"## {job}", *_sections(names, everyday)) for job, names in JOBS.items()),
    )


def _sections(names: tuple[str, ...], everyday: list[Any]) -> Iterator[str]:
    for name in names:
        for whole_name, command in commands_under(f"memvet {name}", PROGRAM.commands[name]):
            own = {_identity(flag): flag for flag in command.params}
            shared = [literal(flag.opts[0]) for flag in everyday if own.pop(_identity(flag), None)]
            for title, flags in _SHARED.items():
                if all(_identity(flag) in own for flag in flags):
                    shared.append(f"the [{title}]({anchor(title)})")
                    own = {key: flag for key, flag in own.items() if key not in map(_identity, flags)}
            yield blocks(
                f"{'#' * (2 + whole_name.count(' '))} {whole_name}",
                prose(command.help),
                _table(list(own.values())),
                f"It {'also takes' if own else 'takes'} {series(shared)}." if shared else "",
            )


def _identity(flag: Any) -> tuple[str, str | None]:
    return flag.opts[0], flag.help


def _table(flags: list[Any]) -> str:
    return table(
        ("argument or flag", "default", "meaning"),
        ((spelling(flag), default(flag), prose(flag.help)) for flag in flags),
    )
