"""memvet inside other programs: in-process, MCP, LangGraph and mem0."""
