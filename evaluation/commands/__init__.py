"""The commands: each parses its arguments, calls a step and prints."""
