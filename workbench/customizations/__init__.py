"""What users wrote for their agents: instruction files, skills, commands and `.mcp.json`."""
