"""The Textual app. It shows a session's state, and acts on it through the public API."""
