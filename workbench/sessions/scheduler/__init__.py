"""The scheduler: `decide`, the pure function that chooses a session's next action."""
