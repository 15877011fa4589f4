"""The handlers that carry out effects. Each returns an outcome for the gate to record."""
