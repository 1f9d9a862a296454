"""Which columns a model relies on, and which moved each prediction."""
