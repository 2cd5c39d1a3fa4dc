"""All that defines the demo agent. Editing a file here makes its committed traces stale."""
