"""The tools of the user's Model Context Protocol servers."""
