"""What `init`, `doctor` and `llama-stack` do to set a project up."""
