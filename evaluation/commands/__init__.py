"""The commands: each parses its arguments, calls a workflow and prints."""
