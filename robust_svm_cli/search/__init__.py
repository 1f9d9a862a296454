"""Choosing the parameters that the user left open, by validation."""
