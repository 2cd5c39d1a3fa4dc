"""Decides whether a run may merge. docs/gate.md has the rules."""
