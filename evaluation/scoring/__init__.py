"""Scores each run against its contract. docs/scores.md has the formulas."""
