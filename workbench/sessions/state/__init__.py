"""The state of a session, and `fold`, the pure function that computes it from events."""
