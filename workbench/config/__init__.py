"""Settings: their definitions, the config files, detection and trust."""
