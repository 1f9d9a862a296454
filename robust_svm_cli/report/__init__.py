"""What each result says, as data, words and pictures. Nothing here prints."""
