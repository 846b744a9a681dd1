"""mem0 calls the network by itself. This stops it."""

import importlib.util
import os


def keep_mem0_offline() -> None:
    """Turn off mem0's telemetry, unless the environment asks for it, and its download of a spaCy model."""
    is_asked_for = os.environ.setdefault("MEM0_TELEMETRY", "false").lower() in ("true", "1", "yes")
    if not is_asked_for:  # mem0 may have been imported already, and has then read the variable.
        for name in ("mem0.memory.telemetry", "mem0.memory.main"):
            vars(importlib.import_module(name))["MEM0_TELEMETRY"] = False
    # mem0 fetches the model wherever it finds spaCy, which memvet brings. It searches without one too.
    if importlib.util.find_spec("en_core_web_sm") is None:
        models = importlib.import_module("mem0.utils.spacy_models")
        vars(models).update(_load_failed_full=True, _load_failed_lemma=True)
