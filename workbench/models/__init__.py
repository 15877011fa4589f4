"""Model clients: one streamed reply from a provider, a local server or a script."""
