"""The DC algorithm, and each task as a translation into the one QP."""
