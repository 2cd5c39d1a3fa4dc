"""Model servers, for agents and the judge alike."""
