"""Worker processes, which run sessions detached from the terminal UI."""
