"""The commands by job, as `memvet --help` and the manual list them."""

import sys
from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Try it": ("demo", "admit", "recall", "memories"),
    "Join an agent": ("mcp", "publish", "authorize", "act", "receipt"),
    "Review": ("review", "promote"),
    "Handle an incident": (
        *("pause", "resume", "revoke", "rollback", "undo"),
        *("removals", "holds", "legal-hold", "kept"),
    ),
    "Answer a subject": ("mentions", "export", "freeze", "unfreeze", "erase", "proof"),
    "Give assurance": ("audit", "drill", "report"),
    "Set the policy": ("policy", "rescan", "replay", "evaluate", "train"),
    "Control access": ("writers", "tokens", "approvals"),
    "Run a fleet": ("serve", "worker", "tail", "tenants", "migrate", "doctor", "sweep", "reindex"),
    "Back up and restore": ("backup", "restore", "import", "keys"),
}


class CommandsByJob(TyperGroup):
    """Lists the commands under their jobs. Typer has panels only in its rich help, which is slow to load."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                # A narrow terminal wraps a summary, and does not cut it.
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                        for name in names
                    ]
                )
