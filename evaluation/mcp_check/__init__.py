"""Judges the tools that an MCP server lists, how they changed, and how models use them."""
