"""Everything that knows LangGraph."""
