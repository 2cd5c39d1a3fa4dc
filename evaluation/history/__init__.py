"""An index of the trace files. It holds nothing that they do not. See docs/history.md."""
