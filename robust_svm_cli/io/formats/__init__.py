"""One reader for each format. A reader only yields a Table."""
