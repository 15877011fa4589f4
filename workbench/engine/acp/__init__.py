"""The handler for a hosted agent's turn."""
