"""A LangGraph store whose every write passes the gate."""

from memvet.integrations.langgraph.items import VettedItem
from memvet.integrations.langgraph.provenance import written_as
from memvet.integrations.langgraph.store import VettedStore

__all__ = ["VettedItem", "VettedStore", "written_as"]
