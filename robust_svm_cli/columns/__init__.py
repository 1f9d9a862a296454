"""What each column of a Table is, and how it becomes labels or features."""
