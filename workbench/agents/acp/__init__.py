"""Hosted agents, which are external programs that speak the Agent Client Protocol."""
