"""What a project says of itself: `evallab.toml`, `.env`, and the agents that they name."""
