"""Questions about a fit: which rows are wrong, and how many bad rows it survives."""
