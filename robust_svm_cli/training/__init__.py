"""From a Dataset and given parameters to a Model."""
