"""Writing files safely: atomic output, the model file container and CSV text."""
