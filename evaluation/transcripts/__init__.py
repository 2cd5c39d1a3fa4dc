"""Reads chat messages and spans into the calls and the answer of a run."""
