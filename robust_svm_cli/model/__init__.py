"""The fitted model as plain data, and how it scores rows. Nothing here trains."""
