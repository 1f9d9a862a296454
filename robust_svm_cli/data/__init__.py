"""Turning tables, LIBSVM files and data frames into features. Start at `reading` and `frames`."""
