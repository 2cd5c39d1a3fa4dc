"""Clients of outside servers, for agents and the judge alike: HTTP, models, MCP and Phoenix."""
