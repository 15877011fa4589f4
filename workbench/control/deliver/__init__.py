"""Taking a session's work elsewhere."""
