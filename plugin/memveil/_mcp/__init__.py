"""One user's memory as an MCP server."""
