"""Judges the tools that an MCP server lists, and how they changed."""
