"""Capture: runs a suite against a live agent, once, into a trace file."""
