"""Runbooks: their format, their validation, and the state machine for their stages."""
