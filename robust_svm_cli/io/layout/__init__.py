"""Finding the table in a file that people also read: delimiter, quotes, titles, header and footnotes."""
