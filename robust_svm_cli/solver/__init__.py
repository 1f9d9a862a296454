"""The one quadratic program behind every model, and its solver."""
