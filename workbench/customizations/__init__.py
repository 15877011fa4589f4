"""The user's customizations of agents: instruction files, skills, commands and `.mcp.json`."""
