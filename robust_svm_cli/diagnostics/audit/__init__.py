"""Which rows are probably wrong, and why."""
